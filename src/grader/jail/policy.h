/*
 * Which files a jailed program may use. Anything that is not granted is out of reach.
 */
#ifndef GRADE_JAIL_POLICY_H
#define GRADE_JAIL_POLICY_H

#include <stdbool.h>
#include <stddef.h>

/* Each includes the ones before it. To look is to stat, without opening. */
enum path_access { ACCESS_NONE, ACCESS_LOOK, ACCESS_READ, ACCESS_WRITE };

/* Covers a file, or a folder with all that is in it. The innermost grant decides. */
struct grant {
    char *path; /* absolute, and free of links */
    enum path_access access;
};

/* Start with: struct policy policy = {0}; */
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

/* What may be done with `path`, wherever its links and its ".." lead. */
enum path_access policy_access(const struct policy *policy, const char *path);

/* A folder that is hidden although it lies inside one that is granted, or NULL. */
const char *policy_exception(const struct policy *policy);

#endif
