/* `jobprof top` */
#include "cli/commands.h"
#include "config/quantity.h"
#include "live/session.h"
#include "top/print.h"
#include "view/layout.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define LEAST_INTERVAL_S 0.1
#define MOST_INTERVAL_S 3600.0
#define FIRST_PATIENCE_S 30.0
#define LATER_PATIENCE_S 10.0

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

enum {
    LINES_OFF_SCREEN = 100
};

struct call {
    bool is_once, wants_json;
    double interval_s;
};

static struct call read_options(int argc, char **argv)
{
    static const struct option options[] = {{"once", no_argument, NULL, '1'},
                                            {"interval", required_argument, NULL, 'i'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static const char *const formats[] = {"text", "json"};
    struct call call = {!isatty(STDOUT_FILENO), .interval_s = 2};
    struct error error;
    for (int option; (option = next_option(&top_command, argc, argv, ":h", options)) != -1;) {
        if (option == '1')
            call.is_once = true;
        else if (option == 'f')
            call.wants_json =
                option_choice(&top_command, "--format", optarg, formats, LENGTH_OF(formats));
        else if (quantity_parse(QUANTITY_FINE_DURATION, optarg, &call.interval_s, &error) < 0)
            exit(wrong_call(&top_command, "--interval: %s", error.text));
    }
    if (call.interval_s < LEAST_INTERVAL_S || call.interval_s > MOST_INTERVAL_S)
        exit(wrong_call(&top_command, "--interval must be from 100ms to 1h"));
    call.is_once |= call.wants_json;
    return call;
}

static void show(const struct call *call, const struct session *session, struct glance *glance)
{
    struct winsize size = {0};
    struct live_steps steps;
    live_steps_create(glance, &steps);
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    struct top_screen screen = {session->subject, &steps, glance->silent_nodes,
                                size.ws_row && !call->is_once ? size.ws_row : LINES_OFF_SCREEN,
                                size.ws_col ? size.ws_col : REPORT_COLUMNS};
    struct buffer text; /* in one write, or it would flicker */
    FILE *out = buffer_open(&text);
    fputs(call->is_once ? "" : CLEAR_SCREEN, out);
    (call->wants_json ? top_print_json : top_print_text)(out, &screen);
    fputs(call->is_once ? "" : "q quits", out);
    fputs(buffer_close(&text), stdout);
    fflush(stdout);
    free(text.text);
    live_steps_destroy(&steps);
}

static int first_glance(struct session *session, struct glance *glance, struct error *error)
{
    if (session_glance(session, FIRST_PATIENCE_S, glance, error) < 0)
        return -1;
    if (glance_spools(glance) || glance->silent_nodes)
        return 0;
    if (session->srun_count)
        return fail(error,
                    "%s is running, but no step of it is being profiled now; add --profile to its "
                    "srun or sbatch",
                    session->subject);
    return fail(
        error,
        "%s is no job's id, and no `jobprof run` of yours on this machine is profiling into it",
        session->subject);
}

static void note_signal(int number)
{
    session_is_interrupted |= number != SIGWINCH;
}

/* Returns false if the user has had enough. A key or a new size of the window ends the wait. */
static bool wait_for_next(double seconds, bool *has_keys)
{
    char key = 0;
    if (!session_is_interrupted &&
        poll(&(struct pollfd){*has_keys ? STDIN_FILENO : -1, POLLIN}, 1, (int)(seconds * 1e3)) > 0)
        *has_keys = read(STDIN_FILENO, &key, 1) == 1;
    return !session_is_interrupted && key != 'q' && key != 'Q';
}

static void refresh(const struct call *call, struct session *session, struct glance *glance)
{
    struct termios usual, raw;
    bool has_keys = tcgetattr(STDIN_FILENO, &usual) == 0, had_keys = has_keys, is_running = true;
    if (has_keys) {
        raw = usual;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        raw.c_cc[VSUSP] = _POSIX_VDISABLE; /* the shell would be left on our screen */
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    fputs(ENTER_SCREEN, stdout);
    struct error error = {""};
    for (show(call, session, glance); is_running && wait_for_next(call->interval_s, &has_keys);) {
        glance_destroy(glance);
        glance_init(glance);
        bool has_answer = session_glance(session, LATER_PATIENCE_S, glance, &error) == 0;
        is_running = session->srun_count ? has_answer || session_is_open(session)
                                         : glance_spools(glance) > 0;
        if (is_running)
            show(call, session, glance);
    }
    fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    if (had_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
    if (!is_running && !session_is_interrupted)
        tell_user("%s has ended", session->subject);
}

static int run(int argc, char **argv)
{
    struct call call = read_options(argc, argv);
    if (argc - optind != 1 || !*argv[optind])
        return wrong_call(&top_command,
                          "name one running job: its id, or the folder of a `jobprof run`");
    char *dot = is_folder(argv[optind]) ? NULL : strchr(argv[optind], '.');
    if (dot && dot > argv[optind] &&
        strspn(argv[optind], "0123456789_+") == (size_t)(dot - argv[optind]))
        *dot = '\0'; /* a step stands for its job */
    static const int caught[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH};
    for (size_t i = 0; i < LENGTH_OF(caught); i++)
        sigaction(caught[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                  NULL);
    struct session session;
    struct glance glance;
    struct error error;
    glance_init(&glance);
    int result = session_open(&session, argv[optind], false, &error) < 0
                     ? -1
                     : first_glance(&session, &glance, &error);
    if (result < 0 && !session_is_interrupted)
        tell_user("%s", error.text);
    else if (result == 0 && call.is_once)
        show(&call, &session, &glance);
    else if (result == 0)
        refresh(&call, &session, &glance);
    glance_destroy(&glance);
    session_close(&session);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .arguments = "[OPTION...] JOB",
    .purpose = "show what a running job's ranks are doing, and whom they wait for",
    .details =
        "JOB is the id of a job of yours that is being profiled, or the folder of a `jobprof "
        "run`.\n"
        "Ranks that are alike share a line, and the odd ones come first. A star marks those that\n"
        "others wait for. It reaches the nodes with one small step in the job.\n\n"
        "  --once           print it once; also if the output is no terminal\n"
        "  --interval TIME  between refreshes (default: 2s)\n"
        "  --format json    once, with every rank\n",
    .run = run,
};
