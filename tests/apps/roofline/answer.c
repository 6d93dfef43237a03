/* A library whose one function returns ANSWER. */
#ifndef ANSWER
#define ANSWER 1
#endif
long answer(void);

long answer(void)
{
    return ANSWER;
}
