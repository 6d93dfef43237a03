/* A library may have a variable by a name that we export, such as `int pause`. It would have gone
 * before libc's function, but ours goes before it. */
#ifndef CORE_LOADER_NAMESAKES_H
#define CORE_LOADER_NAMESAKES_H

/* Points all references at such variables, once, before any library's constructor has run. */
void namesakes_give_back(void);

#endif
