/* A library whose one function returns ANSWER. */
long answer(void);

long answer(void)
{
    return ANSWER;
}
