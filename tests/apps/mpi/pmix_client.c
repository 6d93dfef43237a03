/* A PMIx client on two ranks, which prints its namespace. */
#include <pmix.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t done;

static void require(int status)
{
    if (status != PMIX_SUCCESS) {
        fprintf(stderr, "%s\n", PMIx_Error_string(status));
        exit(1);
    }
}

static void on_done(pmix_status_t status, void *semaphore)
{
    require(status);
    sem_post(semaphore);
}

static void on_value(pmix_status_t status, pmix_value_t *value, void *semaphore)
{
    require(status || value->data.uint32 != 77);
    sem_post(semaphore);
}

int main(void)
{
    pmix_proc_t self, all, other;
    pmix_value_t value = {.type = PMIX_UINT32, .data.uint32 = 77}, *got = NULL;
    const pmix_key_t key = "answer";
    sem_init(&done, 0, 0);
    require(PMIx_Init(&self, NULL, 0));
    all = other = self;
    all.rank = PMIX_RANK_WILDCARD;
    other.rank = !self.rank;
    require(PMIx_Put(PMIX_GLOBAL, key, &value));
    require(PMIx_Commit());
    require(PMIx_Fence(&all, 1, NULL, 0));
    require(PMIx_Get_nb(&other, key, NULL, 0, on_value, &done));
    sem_wait(&done);
    require(PMIx_Get(&other, key, NULL, 0, &got));

    if (self.rank == 0) { /* rank 1 joins only well after this fence has begun */
        require(PMIx_Fence_nb(&all, 1, NULL, 0, on_done, &done));
        fclose(fopen("fencing", "w"));
    } else {
        while (access("fencing", F_OK) != 0)
            usleep(1000);
        usleep(200000);
        require(PMIx_Fence_nb(&all, 1, NULL, 0, on_done, &done));
    }
    sem_wait(&done);
    require(PMIx_Connect(&all, 1, NULL, 0));
    require(PMIx_Disconnect(&all, 1, NULL, 0));
    puts(self.nspace);
    return PMIx_Finalize(NULL, 0);
}
