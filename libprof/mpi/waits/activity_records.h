#include "mpi/waits/activity/records.h"
