/* Extracts the entries "MXREF1 INDEX TEXT *CRC" from a log that also holds other output. */
#ifndef MX_CASES_LOG_H
#define MX_CASES_LOG_H

#include "cases/lines.h"

#define MX_LOG_PREFIX "MXREF1 "

struct mx_log_reader {
    /* The current entry, whose checksum is valid. */
    uint64_t index;
    const char *text;
    size_t length;

    uint64_t line_number;         /* of the file, from 1 */
    uint64_t corrupt_line_number; /* of the first corrupt entry since the last valid one, or 0 */

    struct mx_file *file; /* read as bytes, since a log need not be text */
    char first_bytes[8];  /* of the file, to recognize a compressed log */
    char chunk[1 << 16];
    size_t chunk_offset, chunk_length;
    uint64_t last_bytes; /* shift register for matching MX_LOG_PREFIX */
    struct mx_buffer entry;
    uint32_t crc_table[256];
};

void mx_log_reader_init(struct mx_log_reader *log, struct mx_file *file);

/* Advances to the next valid entry. */
enum mx_read_status mx_read_log_entry(struct mx_log_reader *log, struct mxref_error *error);

void mx_log_reader_free(struct mx_log_reader *log);

#endif
