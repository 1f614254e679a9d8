#include "export/curl.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <stddef.h>

#define FIND(name) (curl->name = dlsym(library, "curl_" #name))

bool sw_curl_load(struct sw_curl *curl, struct sw_error *error)
{
    /* It stays loaded, since the TLS libraries that it brings cannot be unloaded safely. */
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_NODELETE);
    SW_AUTO_FREE char *cause = library ? NULL : sw_copy_text(dlerror());
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return sw_fail(
            error,
            "sending profiles needs libcurl.so.4, which cannot be loaded (%s); "
            "install libcurl4 (Debian, Ubuntu) or libcurl (Fedora, Alpine), or use --dir",
            cause);
    bool is_whole = FIND(global_init) && FIND(easy_init) && FIND(easy_reset) && FIND(easy_setopt) &&
                    FIND(easy_perform) && FIND(easy_getinfo) && FIND(easy_strerror) &&
                    FIND(easy_cleanup) && FIND(slist_append) && FIND(slist_free_all) &&
                    FIND(getdate);
    dlclose(library);
    if (!is_whole || curl->global_init(SW_CURL_GLOBAL_DEFAULT) != 0)
        return sw_fail(error, "the libcurl that is installed does not start");
    return true;
}
