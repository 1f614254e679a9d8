/* The little that we use of libcurl, which is loaded on first use: no other command pays for its
 * thirty libraries, and a build needs none of them. The numbers are part of its stable ABI. */
#pragma once

#include "base/error.h"

#include <time.h>

enum sw_curl_option {
    SW_CURLOPT_POST = 47,
    SW_CURLOPT_POSTFIELDSIZE = 60,
    SW_CURLOPT_NOPROGRESS = 43,
    SW_CURLOPT_NOSIGNAL = 99,
    SW_CURLOPT_TIMEOUT_MS = 155,
    SW_CURLOPT_WRITEDATA = 10001,
    SW_CURLOPT_URL = 10002,
    SW_CURLOPT_READDATA = 10009,
    SW_CURLOPT_ERRORBUFFER = 10010,
    SW_CURLOPT_USERAGENT = 10018,
    SW_CURLOPT_HTTPHEADER = 10023,
    SW_CURLOPT_SSLCERT = 10025,
    SW_CURLOPT_KEYPASSWD = 10026,
    SW_CURLOPT_HEADERDATA = 10029,
    SW_CURLOPT_XFERINFODATA = 10057,
    SW_CURLOPT_CAINFO = 10065,
    SW_CURLOPT_SSLKEY = 10087,
    SW_CURLOPT_CAPATH = 10097,
    SW_CURLOPT_WRITEFUNCTION = 20011,
    SW_CURLOPT_READFUNCTION = 20012,
    SW_CURLOPT_HEADERFUNCTION = 20079,
    SW_CURLOPT_SEEKFUNCTION = 20167,
    SW_CURLOPT_XFERINFOFUNCTION = 20219,
};

enum {
    SW_CURLINFO_RESPONSE_CODE = 0x200002,
    SW_CURL_GLOBAL_DEFAULT = 3,
    SW_CURL_SEEKFUNC_FAIL = 1,
    SW_CURL_ERROR_SIZE = 256,

    SW_CURLE_SSL_CONNECT_ERROR = 35,
    SW_CURLE_SSL_CERTPROBLEM = 58,
    SW_CURLE_PEER_FAILED_VERIFICATION = 60,
    SW_CURLE_SEND_FAIL_REWIND = 65,
    SW_CURLE_SSL_CACERT_BADFILE = 77,
};

struct sw_curl {
    int (*global_init)(long flags);
    void *(*easy_init)(void);
    void (*easy_reset)(void *handle);
    int (*easy_setopt)(void *handle, enum sw_curl_option option, ...);
    int (*easy_perform)(void *handle);
    int (*easy_getinfo)(void *handle, int what, ...);
    const char *(*easy_strerror)(int code);
    void (*easy_cleanup)(void *handle);
    void *(*slist_append)(void *list, const char *text);
    void (*slist_free_all)(void *list);
    time_t (*getdate)(const char *text, const time_t *unused);
};

/* Not on two threads at once. */
bool sw_curl_load(struct sw_curl *curl, struct sw_error *error);
