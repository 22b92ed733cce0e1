/*
 * One call to a real program's allocator, as a log has it, and where the recorder logs them.
 */
#ifndef MMTRACE_CALL_H
#define MMTRACE_CALL_H

#include <stdint.h>

/* Every call is told as a realloc: a malloc has no old address, and a free has no size. */
struct program_call {
    uint64_t old_address;
    uint64_t size;
    uint64_t new_address; /* 0 if the call freed, or failed */
};

/*
 * The environment variable that names a folder for the recorder. Each process makes a file there,
 * named TIME-PID-PROGRAM, that holds an array of entries. An entry that is not filled ends it; a
 * file without one was cut short.
 */
#define LOG_FOLDER_VARIABLE "MMTRACE_LOG_FOLDER"

/* In that folder, a link to the recorder. */
#define RECORDER_LINK ".recorder.so"

struct log_entry {
    struct program_call call;
    _Alignas(8) uint32_t filled; /* so that the layout is the same at either word size */
};

#endif
