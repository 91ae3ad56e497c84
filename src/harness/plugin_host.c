/* Loads a plug-in, and calls its answer function once per request. */
#include "harness/plugin_host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mxref_plugin.h"

static const struct mxref_plugin *load_plugin(const char *path, struct mxref_error *error)
{
    /* Without a slash, dlopen would search the library path and not the working directory. */
    char full_path[PATH_MAX];
    snprintf(full_path, sizeof full_path, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(full_path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        mx_error_set(error, "cannot load the plug-in: %s", dlerror());
        return nullptr;
    }
    const struct mxref_plugin *plugin = dlsym(library, "mxref_plugin");
    if (!plugin)
        mx_error_set(error, "%s is not a plug-in: it does not define mxref_plugin", path);
    else if (plugin->version != MXREF_PLUGIN_VERSION)
        mx_error_set(error, "%s is for plug-in version %u, but this mxref has version %d", path,
                     plugin->version, MXREF_PLUGIN_VERSION);
    else if (!plugin->answer)
        mx_error_set(error, "%s has no answer function", path);
    else
        return plugin;
    return nullptr;
}

static bool call_plugin(const struct mxref_plugin *plugin, struct mx_plugin_shared_memory *memory)
{
    const struct mx_section *section = &memory->section;
    void *const *ports = memory->batch.ports;
    struct mx_value_text values[64];
    struct mxref_key keys[64];
    size_t key_count = 0;
    for (const struct mx_key *key = mx_key_table; key < mx_key_table + mx_key_count; key++) {
        if (mx_key_is_given(&section->keys, key)) {
            values[key_count] = mx_format_key_value(key, mx_key_get(&section->keys, key));
            keys[key_count] = (struct mxref_key){key->name, values[key_count].text};
            key_count++;
        }
    }
    const struct mxref_batch batch = {
        .operation = mx_operations[section->operation].name,
        .keys = keys,
        .key_count = key_count,
        .cases = memory->batch.row_count,
        .x = ports[MX_X],
        .x_scales = ports[MX_X_SCALE],
        .y = ports[MX_Y],
        .y_scales = ports[MX_Y_SCALE],
        .addend = ports[MX_ADDEND],
        .x_tensor = ports[MX_X_TENSOR],
        .y_tensor = ports[MX_Y_TENSOR],
        .random = ports[MX_RANDOM],
        .result = ports[MX_RESULT],
        .result_scales = ports[MX_RESULT_SCALE],
        .result_flags = ports[MX_RESULT_FLAG],
        .skipped = memory->is_skipped,
    };
    int status = plugin->answer(&batch);
    if (status == MXREF_UNSUPPORTED)
        memset(batch.skipped, 1, batch.cases);
    return status == MXREF_ANSWERED || status == MXREF_UNSUPPORTED ||
           MX_FAIL(&memory->error, "plug-in %s: answer() returned status %d", memory->path, status);
}

[[noreturn]] void mx_run_plugin_host(void *shared_memory)
{
    struct mx_plugin_shared_memory *memory = shared_memory;
    /* The plug-in's own standard input and output must not be the two protocol pipes. */
    int request_pipe = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
        reply_pipe = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    const int null_device = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (null_device >= 0)
        dup2(null_device, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const struct mxref_plugin *plugin = nullptr;
    for (char byte; read(request_pipe, &byte, 1) == 1;) {
        if (!plugin)
            plugin = load_plugin(memory->path, &memory->error);
        memory->has_failed = !plugin || !call_plugin(plugin, memory);
        fflush(stdout);
        if (write(reply_pipe, &byte, 1) != 1)
            break;
    }
    _exit(EXIT_SUCCESS);
}
