#include "crew/crew.h"

#include "util/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* The leader has one for each member, and a child one for the leader. */
struct forked {
    int socket;
    pid_t pid;
};

static bool send_to_socket(const struct crew *crew, int to, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length =
            send(crew->forked[to].socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (length < 0 && errno != EINTR)
            return false;
        done += length > 0 ? (size_t)length : 0;
    }
    return true;
}

static bool receive_from_socket(const struct crew *crew, int from, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = read(crew->forked[from].socket, (char *)data + done, size - done);
        if (length == 0 || (length < 0 && errno != EINTR))
            return false;
        done += length > 0 ? (size_t)length : 0;
    }
    return true;
}

static void become_child(struct crew *crew, pid_t leader, int socket)
{
    child_die_with(leader);
    for (int i = 1; i < crew->size; i++)
        close(crew->forked[i].socket);
    crew->member = crew->size;
    crew->forked[0].socket = socket;
    if (!crew->receive(crew, 0, &crew->size, sizeof crew->size))
        _exit(EXIT_FAILURE);
}

void crew_fork(struct crew *crew, int size)
{
    *crew = (struct crew){.size = 1,
                          .fan = size,
                          .send = send_to_socket,
                          .receive = receive_from_socket,
                          .forked = xcalloc((size_t)size, sizeof *crew->forked)};
    pid_t leader = getpid(), child;
    for (int socket; crew->size < size && (child = child_fork(LINK_STREAM, &socket)) >= 0;) {
        if (child == 0) {
            become_child(crew, leader, socket);
            return;
        }
        crew->forked[crew->size++] = (struct forked){socket, child};
    }
    for (int i = 1; i < crew->size; i++)
        crew->send(crew, i, &crew->size, sizeof crew->size);
}

void crew_disband(struct crew *crew)
{
    if (crew->member)
        _exit(EXIT_SUCCESS);
    for (int i = 1; i < crew->size; i++) {
        kill(crew->forked[i].pid, SIGKILL);
        close(crew->forked[i].socket);
    }
    for (int i = 1; i < crew->size; i++)
        child_wait(crew->forked[i].pid);
    free(crew->forked);
    crew->forked = NULL;
}

static bool send_bytes(const struct crew *crew, int to, const struct bytes *bytes)
{
    return crew->send(crew, to, &bytes->size, sizeof bytes->size) &&
           crew->send(crew, to, bytes->data, bytes->size);
}

static bool receive_bytes(const struct crew *crew, int from, struct bytes *bytes)
{
    size_t size = 0;
    bytes_clear(bytes);
    if (!crew->receive(crew, from, &size, sizeof size))
        return false;
    *bytes = (struct bytes){xcalloc(size, 1), size, size};
    return crew->receive(crew, from, bytes->data, size);
}

static int parent_of(const struct crew *crew)
{
    return (crew->member - 1) / crew->fan;
}

/* Returns the crew's size once there are no more. */
static int child_of(const struct crew *crew, int nth)
{
    int64_t child = (int64_t)crew->member * crew->fan + 1 + nth;
    return nth < crew->fan && child < crew->size ? (int)child : crew->size;
}

bool crew_broadcast(const struct crew *crew, struct bytes *bytes)
{
    bool sent = !crew->member || receive_bytes(crew, parent_of(crew), bytes);
    for (int nth = 0; sent && child_of(crew, nth) < crew->size; nth++)
        sent = send_bytes(crew, child_of(crew, nth), bytes);
    return sent;
}

bool crew_reduce(const struct crew *crew, const struct reduction *reduction)
{
    struct bytes bytes = {0};
    bool sent = true;
    for (int nth = 0; sent && child_of(crew, nth) < crew->size; nth++) {
        if ((sent = receive_bytes(crew, child_of(crew, nth), &bytes)))
            reduction->absorb(bytes.data, reduction->context);
        bytes_clear(&bytes);
    }
    if (sent && crew->member) {
        reduction->pack(&bytes, reduction->context);
        sent = send_bytes(crew, parent_of(crew), &bytes);
        bytes_clear(&bytes);
    }
    return sent;
}
