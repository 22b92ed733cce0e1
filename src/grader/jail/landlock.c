#include "grader/jail/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The rights of Landlock's first version, which are all that the jail's calls can need. */
#define ALL_RIGHTS (2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1)
#define READ_RIGHTS                                                                                \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define FILE_RIGHTS                                                                                \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE)

static bool add_grant(int rules, const struct grant *grant)
{
    struct stat status;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = grant->access == ACCESS_WRITE ? ALL_RIGHTS : READ_RIGHTS,
        .parent_fd = open(grant->path, O_PATH | O_CLOEXEC),
    };
    if (rule.parent_fd < 0)
        return false;
    if (fstat(rule.parent_fd, &status) != 0 || !S_ISDIR(status.st_mode))
        rule.allowed_access &= FILE_RIGHTS;
    bool added = syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    close(rule.parent_fd);
    return added;
}

bool restrict_files(const struct policy *policy)
{
    struct landlock_ruleset_attr handled = {.handled_access_fs = ALL_RIGHTS};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        return false;

    bool complete = true;
    for (size_t i = 0; i < policy->count && complete; i++)
        complete = policy->grants[i].access < ACCESS_READ || add_grant(rules, &policy->grants[i]);
    bool bound = complete && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                 syscall(SYS_landlock_restrict_self, rules, 0) == 0;
    close(rules);
    return bound;
}
