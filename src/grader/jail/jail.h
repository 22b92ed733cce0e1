/*
 * The jail, in which a compiler can read a student's file and nobody else's.
 *
 *     mmjail.c    starts the command under limits, and follows its processes with ptrace(2)
 *     calls.c     the system calls that they may make, and the check on those that name a file
 *     policy.c    which files they may use
 *
 * It takes only seccomp filters and ptrace, which old kernels, containers and gVisor all have, and
 * needs no privilege.
 */
#ifndef GRADER_JAIL_JAIL_H
#define GRADER_JAIL_JAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* For each process. Two compilers run at once, and Gradescope has 768 MB in all. */
#define JAIL_MEMORY_MIB 300
#define JAIL_FILE_MIB 32

/* Each includes the ones before it. A folder on the way to a grant may be passed through. */
enum path_access { ACCESS_NONE, ACCESS_PASS, ACCESS_READ, ACCESS_WRITE };

/* Covers a file, or a folder with all that is in it. The innermost grant decides. */
struct grant {
    char *path; /* absolute, and free of links */
    enum path_access access;
};

/* To open anything else fails as if it did not exist. Start with: struct policy policy = {0}; */
struct policy {
    struct grant *grants;
    size_t count;
};

/* Does nothing if there is no such path. */
void policy_grant(struct policy *policy, const char *path, enum path_access access);

/* The system's programs, libraries and headers. */
void policy_grant_system(struct policy *policy);

/* Those of the toolchain that `program` belongs to, wherever it is installed. */
void policy_grant_toolchain(struct policy *policy, const char *program);

/* Whether that may be done with `path`, wherever its links and its ".." lead. */
bool policy_allows(const struct policy *policy, const char *path, enum path_access needs);

/* What may be done with a path that is absolute and free of links. It need not exist. */
enum path_access policy_access_real(const struct policy *policy, const char *path);

/* Binds this process and its children, which must be traced. False, with errno, on failure. */
bool restrict_calls(void);

/* Judges the call at which the filter has stopped `pid`, and leaves it stopped. */
void check_file_call(const struct policy *policy, pid_t pid);

/* Ends the jail, and with it the command, after saying why in the command's output. */
_Noreturn void stop_command(const char *reason);

#endif
