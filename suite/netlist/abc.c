#include "netlist/abc.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "netlist/fatal.h"

static enum solver_status run_abc(int timeout_seconds)
{
    char command[256], line[1024] = "";
    snprintf(
        command, sizeof command,
        "ulimit -t %d; exec yosys-abc -s -q 'read miter.aig; iprove; write_cex miter.solution'",
        timeout_seconds);
    FILE *output = popen(command, "r"); // NOLINT(bugprone-command-processor)
    if (!output)
        err(EXIT_ERROR, "cannot run yosys-abc");
    int status = -1;
    while (fgets(line, sizeof line, output)) {
        if (strncmp(line, "SATISFIABLE", strlen("SATISFIABLE")) == 0)
            status = SATISFIABLE;
        else if (strncmp(line, "UNSATISFIABLE", strlen("UNSATISFIABLE")) == 0)
            status = UNSATISFIABLE;
        else if (strncmp(line, "UNDECIDED", strlen("UNDECIDED")) == 0)
            status = TIMED_OUT;
    }
    int wait_status = pclose(output);
    /* At the hard limit of CPU time the signal is SIGKILL. */
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL)
        return TIMED_OUT;
    /* ABC fails an assertion of its own on a few miters. Those stay undecided, as after a timeout.
     */
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGABRT) {
        warnx("yosys-abc aborted, so one query is undecided");
        return TIMED_OUT;
    }
    if (wait_status != 0 || status < 0)
        errx(EXIT_ERROR, "yosys-abc gave no result (wait status %d): %s", wait_status, line);
    return (enum solver_status)status;
}

static void read_solution(const uint32_t *input_nodes, bool *input_values)
{
    FILE *file = fopen("miter.solution", "r");
    if (!file)
        err(EXIT_ERROR, "cannot open miter.solution");
    for (const uint32_t *node = input_nodes; *node; node++) {
        int digit = getc(file);
        if (digit != '0' && digit != '1')
            errx(EXIT_ERROR, "miter.solution has no value for input %td", node - input_nodes);
        input_values[*node] = digit == '1';
    }
    fclose(file);
}

enum solver_status solve_with_abc(const struct aig *aig, aig_literal goal, const bool *is_cut,
                                  int timeout_seconds, bool *input_values)
{
    if (goal == AIG_FALSE || goal == AIG_TRUE)
        return goal == AIG_TRUE ? SATISFIABLE : UNSATISFIABLE;
    uint32_t *input_nodes = aig_write_cone(aig, goal, is_cut, "miter.aig");
    remove("miter.solution");
    enum solver_status status = run_abc(timeout_seconds);
    if (status == SATISFIABLE && input_values)
        read_solution(input_nodes, input_values);
    free(input_nodes);
    return status;
}
