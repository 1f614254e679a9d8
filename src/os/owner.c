#include "os/owner.h"

#include <stdlib.h>
#include <unistd.h>

static unsigned long sudo_id(const char *variable)
{
    const char *text = geteuid() == 0 ? getenv(variable) : NULL;
    char *end = NULL;
    unsigned long id = text && *text ? strtoul(text, &end, 10) : 0;
    return end && !*end ? id : (unsigned long)-1;
}

struct sw_owner sw_owner_behind_sudo(void)
{
    return (struct sw_owner){sudo_id("SUDO_UID"), sudo_id("SUDO_GID")};
}

bool sw_owner_distrusts(const struct stat *status)
{
    return geteuid() == 0 && status->st_uid != 0 &&
           (S_ISLNK(status->st_mode) || S_ISFIFO(status->st_mode));
}
