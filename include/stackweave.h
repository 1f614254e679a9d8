/* The public interface of libstackweave. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define STACKWEAVE_API __attribute__((visibility("default")))

/* The library's version, such as "0.1.0". The text is static. */
STACKWEAVE_API const char *stackweave_version(void);

#ifdef __cplusplus
}
#endif
