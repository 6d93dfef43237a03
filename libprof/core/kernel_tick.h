/* A word that changes with each of the kernel's ticks, which are 1 to 10 ms apart. It tells for
 * the price of one load whether something took long. */
#ifndef CORE_KERNEL_TICK_H
#define CORE_KERNEL_TICK_H

#include <stdint.h>

/* Returns its address, or NULL where the kernel shows none. The first call is slow. Keeps errno. */
const volatile uint32_t *kernel_tick(void);

#endif
