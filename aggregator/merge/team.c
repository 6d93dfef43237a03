#include "merge/team.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The leader has one for each member, and a child one for the leader. */
struct forked {
    int socket;
    pid_t pid;
};

static bool send_to_socket(const struct team *team, int to, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length =
            send(team->forked[to].socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (length < 0 && errno != EINTR)
            return false;
        done += length > 0 ? (size_t)length : 0;
    }
    return true;
}

static bool receive_from_socket(const struct team *team, int from, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t length = read(team->forked[from].socket, (char *)data + done, size - done);
        if (length == 0 || (length < 0 && errno != EINTR))
            return false;
        done += length > 0 ? (size_t)length : 0;
    }
    return true;
}

static void become_child(struct team *team, pid_t leader, int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 1; i < team->size; i++)
        close(team->forked[i].socket);
    team->member = team->size;
    team->forked[0].socket = socket;
    if (getppid() != leader || !team->receive(team, 0, &team->size, sizeof team->size))
        _exit(EXIT_FAILURE);
}

void team_fork(struct team *team, int size)
{
    *team = (struct team){.size = 1,
                          .fan = size,
                          .send = send_to_socket,
                          .receive = receive_from_socket,
                          .forked = xcalloc((size_t)size, sizeof *team->forked)};
    pid_t leader = getpid();
    for (int ends[2];
         team->size < size && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;) {
        pid_t child = fork();
        close(ends[child ? 1 : 0]);
        if (child == 0) {
            become_child(team, leader, ends[1]);
            return;
        }
        if (child < 0) {
            close(ends[0]);
            break;
        }
        team->forked[team->size++] = (struct forked){ends[0], child};
    }
    for (int i = 1; i < team->size; i++)
        team->send(team, i, &team->size, sizeof team->size);
}

void team_disband(struct team *team)
{
    if (team->member)
        _exit(EXIT_SUCCESS);
    for (int i = 1; i < team->size; i++) {
        kill(team->forked[i].pid, SIGKILL);
        close(team->forked[i].socket);
    }
    for (int i = 1; i < team->size; i++)
        while (waitpid(team->forked[i].pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    free(team->forked);
    team->forked = NULL;
}

static bool send_bytes(const struct team *team, int to, const struct bytes *bytes)
{
    return team->send(team, to, &bytes->size, sizeof bytes->size) &&
           team->send(team, to, bytes->data, bytes->size);
}

static bool receive_bytes(const struct team *team, int from, struct bytes *bytes)
{
    size_t size = 0;
    bytes_clear(bytes);
    if (!team->receive(team, from, &size, sizeof size))
        return false;
    *bytes = (struct bytes){xcalloc(size, 1), size, size};
    return team->receive(team, from, bytes->data, size);
}

static int parent_of(const struct team *team)
{
    return (team->member - 1) / team->fan;
}

/* Returns the team's size once there are no more. */
static int child_of(const struct team *team, int nth)
{
    int64_t child = (int64_t)team->member * team->fan + 1 + nth;
    return nth < team->fan && child < team->size ? (int)child : team->size;
}

bool team_broadcast(const struct team *team, struct bytes *bytes)
{
    bool sent = !team->member || receive_bytes(team, parent_of(team), bytes);
    for (int nth = 0; sent && child_of(team, nth) < team->size; nth++)
        sent = send_bytes(team, child_of(team, nth), bytes);
    return sent;
}

bool team_reduce(const struct team *team, const struct reduction *reduction)
{
    struct bytes bytes = {0};
    bool sent = true;
    for (int nth = 0; sent && child_of(team, nth) < team->size; nth++) {
        if ((sent = receive_bytes(team, child_of(team, nth), &bytes)))
            reduction->absorb(bytes.data, reduction->context);
        bytes_clear(&bytes);
    }
    if (sent && team->member) {
        reduction->pack(&bytes, reduction->context);
        sent = send_bytes(team, parent_of(team), &bytes);
        bytes_clear(&bytes);
    }
    return sent;
}
