/* Classifies a file as a report of any release or not, to decide if a new report may replace it. */
#ifndef MX_REPORT_FILE_CLASS_H
#define MX_REPORT_FILE_CLASS_H

enum mx_file_class {
    MX_FILE_EMPTY, /* or missing, or not a regular file: it has no content to lose */
    MX_FILE_REPORT,
    MX_FILE_SHARD_REPORT,
    MX_FILE_OTHER /* includes a file that cannot be read */
};

enum mx_file_class mx_classify_file(const char *path);

#endif
