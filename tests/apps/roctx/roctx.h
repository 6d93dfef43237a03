/* The five ROCTx calls that jobprof records, with the types that AMD's libraries give them. */
#ifndef ROCTX_H
#define ROCTX_H

#include <stdint.h>

int roctxRangePushA(const char *message);
int roctxRangePop(void);
uint64_t roctxRangeStartA(const char *message);
void roctxRangeStop(uint64_t id);
void roctxMarkA(const char *message);

#endif
