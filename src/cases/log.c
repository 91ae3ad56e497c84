/* Scans a log byte by byte for entries, and verifies their CRCs. */
#include "cases/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cases/hex.h"

constexpr int PREFIX_LENGTH = sizeof MX_LOG_PREFIX - 1;
constexpr int CHECKSUM_LENGTH = sizeof "*01234567" - 1;

void mx_log_reader_init(struct mx_log_reader *log, struct mx_file *file)
{
    *log = (struct mx_log_reader){.line_number = 1, .file = file};
    for (uint32_t byte = 0; byte < MX_ARRAY_SIZE(log->crc_table); byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        log->crc_table[byte] = crc;
    }
}

/* CRC-32, as in Ethernet and zlib. */
static uint32_t compute_crc(const struct mx_log_reader *log, const char *bytes, size_t length)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++)
        crc = crc >> 8 ^ log->crc_table[(uint8_t)crc ^ (uint8_t)bytes[i]];
    return ~crc;
}

static bool parse_entry(struct mx_log_reader *log)
{
    const char *start = log->entry.bytes,
               *checksum_start = start + log->entry.length - CHECKSUM_LENGTH;
    uint64_t stored_crc;
    if (!mx_read_hex(checksum_start + 1, 8, &stored_crc) ||
        stored_crc != compute_crc(log, start, (size_t)(checksum_start - start)) ||
        !isxdigit((unsigned char)start[PREFIX_LENGTH]))
        return false;
    char *after_index;
    log->index = strtoull(start + PREFIX_LENGTH, &after_index, 16);
    if (checksum_start - after_index < 3 || *after_index != ' ' || checksum_start[-1] != ' ')
        return false;
    log->text = after_index + 1;
    log->length = (size_t)(checksum_start - 1 - log->text);
    return true;
}

static void discard_entry(struct mx_log_reader *log)
{
    if (log->entry.length > 0 && !log->corrupt_line_number)
        log->corrupt_line_number = log->line_number;
    log->entry.length = 0;
}

static bool has_prefix_at_end(uint64_t last_bytes)
{
    uint64_t prefix;
    memcpy(&prefix, MX_LOG_PREFIX, sizeof prefix);
    return last_bytes << 8 == mx_convert_big_endian(prefix);
}

/* Returns whether `byte` completes a valid entry. The caller has reserved space for it. */
static bool consume_byte(struct mx_log_reader *log, char byte)
{
    struct mx_buffer *entry = &log->entry;
    log->last_bytes = log->last_bytes << 8 | (uint8_t)byte;
    if (has_prefix_at_end(log->last_bytes)) {
        discard_entry(log);
        memcpy(entry->bytes, MX_LOG_PREFIX, PREFIX_LENGTH);
        entry->length = PREFIX_LENGTH;
    } else if (byte == '\n' || entry->length > MX_MAX_LINE_LENGTH) {
        discard_entry(log);
        log->line_number += byte == '\n';
    } else if (entry->length > 0) {
        entry->bytes[entry->length++] = byte;
        if (entry->length < PREFIX_LENGTH + CHECKSUM_LENGTH ||
            entry->bytes[entry->length - CHECKSUM_LENGTH] != '*')
            return false;
        if (parse_entry(log))
            return true;
        discard_entry(log);
    }
    return false;
}

enum mx_read_status mx_read_log_entry(struct mx_log_reader *log, struct mxref_error *error)
{
    log->entry.length = 0;
    log->corrupt_line_number = 0;
    for (;;) {
        if (!mx_buffer_reserve(&log->entry, sizeof log->chunk + PREFIX_LENGTH, error))
            return MX_READ_FAILED;
        /* Serial lines and UTF-16 both put zero bytes between the characters. */
        for (; log->chunk_offset < log->chunk_length; log->chunk_offset++) {
            if (log->chunk[log->chunk_offset] && consume_byte(log, log->chunk[log->chunk_offset])) {
                log->chunk_offset++;
                return MX_READ_OK;
            }
        }
        ssize_t count = mx_file_read(log->file, log->chunk, sizeof log->chunk, error);
        if (count <= 0) {
            discard_entry(log);
            return count == 0 ? MX_READ_END : MX_READ_FAILED;
        }
        if (log->chunk_length == 0)
            memcpy(log->first_bytes, log->chunk, MX_MIN(sizeof log->first_bytes, (size_t)count));
        log->chunk_offset = 0;
        log->chunk_length = (size_t)count;
    }
}

void mx_log_reader_free(struct mx_log_reader *log)
{
    mx_buffer_free(&log->entry);
}
