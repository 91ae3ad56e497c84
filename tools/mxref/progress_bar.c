/* A progress bar on standard error, if that is a terminal. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

constexpr double DRAW_INTERVAL_SECONDS = 0.2;

static double get_monotonic_seconds(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    return (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
}

struct progress_bar progress_bar_create(void)
{
    return (struct progress_bar){.is_enabled = isatty(STDERR_FILENO),
                                 .next_draw_time = get_monotonic_seconds() + DRAW_INTERVAL_SECONDS};
}

bool progress_bar_is_due(const struct progress_bar *progress_bar)
{
    return progress_bar->is_enabled && get_monotonic_seconds() >= progress_bar->next_draw_time;
}

void progress_bar_draw(struct progress_bar *progress_bar, const char *label, uint64_t completed,
                       uint64_t total)
{
    static const char bar[] = "####################";
    const int width = sizeof bar - 1;
    double fraction = total ? (double)MX_MIN(completed, total) / (double)total : 0;
    struct winsize terminal_size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal_size);
    /* The label is truncated, since \r cannot overwrite a line that has wrapped. */
    fprintf(stderr, "\r[%-*.*s] %3.0f%% %.*s\033[K", width, (int)(fraction * width), bar,
            100 * fraction, MX_MAX(terminal_size.ws_col - width - 9, 0), label);
    progress_bar->next_draw_time = get_monotonic_seconds() + DRAW_INTERVAL_SECONDS;
    progress_bar->is_shown = true;
}

void progress_bar_clear(struct progress_bar *progress_bar)
{
    fputs(progress_bar->is_shown ? "\r\033[K" : "", stderr);
    progress_bar->is_shown = false;
}
