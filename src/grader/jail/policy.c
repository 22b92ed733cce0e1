/*
 * Which files a jailed program may use.
 */
#include "grader/jail/jail.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/util.h"

void policy_grant(struct policy *policy, const char *path, enum path_access access)
{
    char *real = realpath(path, NULL);
    if (!real)
        return;
    policy->grants = make_room(policy->grants, policy->count, sizeof *policy->grants);
    policy->grants[policy->count++] = (struct grant){real, access};
}

/* Not all of the prefix: people keep their own work in /usr/src and /usr/share. */
static void grant_prefix(struct policy *policy, const char *prefix)
{
    static const char *const folders[] = {"bin", "include", "lib", "lib32", "lib64", "libexec"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = must_format("%s/%s", prefix, folders[i]);
        policy_grant(policy, path, ACCESS_READ);
        free(path);
    }
}

void policy_grant_system(struct policy *policy)
{
    grant_prefix(policy, "");
    grant_prefix(policy, "/usr");
    policy_grant(policy, "/etc/alternatives", ACCESS_READ);
    policy_grant(policy, "/etc/ld.so.cache", ACCESS_READ);
    policy_grant(policy, "/dev/null", ACCESS_WRITE);
}

/* The path that execvp would run. */
static char *find_program(const char *program)
{
    if (strchr(program, '/') && access(program, X_OK) == 0)
        return must_copy(program);
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        char *path = must_format("%.*s/%s", length, rest, program);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        rest += length;
    }
    fatal("%s is not installed", program);
}

void policy_grant_toolchain(struct policy *policy, const char *program)
{
    char *found = find_program(program), *path = realpath(found, NULL);
    if (!path)
        fatal_errno("cannot find %s", found);
    char *folder = folder_of(path), *prefix = folder_of(folder);
    policy_grant(policy, path, ACCESS_READ);
    if (strcmp(file_name(folder), "bin") == 0)
        grant_prefix(policy, prefix);
    free(prefix);
    free(folder);
    free(path);
    free(found);
}

static bool holds(const char *folder, const char *path)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(folder, path, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

enum path_access policy_access_real(const struct policy *policy, const char *path)
{
    const struct grant *innermost = NULL;
    bool on_the_way = false;
    for (size_t i = 0; i < policy->count; i++) {
        const struct grant *grant = &policy->grants[i];
        if (holds(grant->path, path) && (!innermost || holds(innermost->path, grant->path)))
            innermost = grant;
        on_the_way |= grant->access != ACCESS_NONE && holds(path, grant->path);
    }
    if (innermost && innermost->access != ACCESS_NONE)
        return innermost->access;
    return on_the_way ? ACCESS_PASS : ACCESS_NONE;
}

static enum path_access access_to_existing(const struct policy *policy, const char *path)
{
    char *real = realpath(path, NULL);
    enum path_access access = real ? policy_access_real(policy, real) : ACCESS_NONE;
    free(real);
    return access;
}

/* Whether "/private/../usr/include/stdio.h" opens would tell whether /private exists. */
static bool makes_hidden_detour(const struct policy *policy, const char *path)
{
    bool hidden = false;
    for (const char *up = path; !hidden && (up = strstr(up, "/..")); up++) {
        char *before = must_format("%.*s/", (int)(up - path), path);
        hidden = access_to_existing(policy, before) == ACCESS_NONE;
        free(before);
    }
    return hidden;
}

/* Most calls look for a header in a folder that lacks it, so that answer comes first. */
bool policy_allows(const struct policy *policy, const char *path, enum path_access needs)
{
    struct stat status;
    bool is_absent = lstat(path, &status) != 0 && errno == ENOENT;
    if ((is_absent && needs != ACCESS_WRITE) || makes_hidden_detour(policy, path))
        return false;
    if (!is_absent)
        return access_to_existing(policy, path) >= needs;

    char *folder = folder_of(path);
    bool may_create = access_to_existing(policy, folder) == ACCESS_WRITE;
    free(folder);
    return may_create;
}
