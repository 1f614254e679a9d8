#include "export/courier.h"

#include "base/clock.h"
#include "export/http.h"
#include "export/spool.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define FIRST_PAUSE_NS (250 * SW_MILLISECOND)
#define LONGEST_PAUSE_NS (30 * SW_SECOND)
#define REMINDER_NS (600 * SW_SECOND)

/* Each is told at most once in REMINDER_NS. */
enum topic {
    FAILURE,
    SETTINGS,
    REFUSAL,
    REJECTION,
    OVERFLOW,
    DAMAGE,
    DISK,
    LOSS,
    TOPIC_COUNT,
};

struct sw_courier {
    const struct sw_back_end *back_end;
    const struct sw_exporter_options *options;
    struct sw_endpoint endpoint;
    struct sw_http http;
    pthread_t thread;
    bool is_running;

    pthread_mutex_t lock; /* over what follows; held for the disk, but not for the network */
    pthread_cond_t changed;
    struct sw_spool spool;
    struct sw_delivery counts;
    uint64_t pause_ns;      /* 0 while all is well */
    uint64_t resume_ns;     /* of the next attempt */
    uint64_t not_before_ns; /* as the server asked */
    uint64_t told_ns[TOPIC_COUNT];
    bool told_of_failure;

    pthread_mutex_t published_lock;
    struct sw_delivery published;
};

static void tell(const struct sw_courier *courier, const char *text)
{
    SW_AUTO_FREE char *message = sw_format_text("%s: %s", courier->back_end->name, text);
    if (courier->options->tell)
        courier->options->tell(courier->options->context, message);
}

__attribute__((format(printf, 3, 4))) static bool
tell_seldom(struct sw_courier *courier, enum topic topic, const char *format, ...)
{
    if (courier->told_ns[topic] && sw_now_ns() - courier->told_ns[topic] < REMINDER_NS)
        return false;
    courier->told_ns[topic] = sw_now_ns();
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    tell(courier, text);
    return true;
}

static void publish(struct sw_courier *courier)
{
    const struct sw_spool *spool = &courier->spool;
    struct sw_delivery *counts = &courier->counts;
    if (spool->overflowed > counts->overflowed)
        tell_seldom(courier, OVERFLOW,
                    "the spool is full, so its oldest requests are dropped; see --spool-limit");
    if (spool->damaged > counts->damaged)
        tell_seldom(courier, DAMAGE, "a damaged file in the spool was dropped");
    counts->waiting = spool->waiting;
    counts->overflowed = spool->overflowed;
    counts->damaged = spool->damaged;
    counts->unsaved = spool->unsaved;
    pthread_mutex_lock(&courier->published_lock);
    courier->published = *counts;
    pthread_mutex_unlock(&courier->published_lock);
}

/* By chance between half the pause and all of it, so that a fleet does not come back at once. */
static void back_off(struct sw_courier *courier, uint64_t retry_after_ns)
{
    uint64_t now_ns = sw_now_ns();
    courier->pause_ns = SW_MIN(SW_MAX(2 * courier->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
    uint64_t half_ns = courier->pause_ns / 2;
    courier->not_before_ns = now_ns + retry_after_ns;
    courier->resume_ns = now_ns + SW_MAX(half_ns, retry_after_ns) + sw_hash_word(now_ns) % half_ns;
}

static void note_failure(struct sw_courier *courier, enum topic topic, const char *cause,
                         uint64_t retry_after_ns)
{
    courier->counts.retries++;
    courier->told_of_failure |=
        tell_seldom(courier, topic, "cannot deliver to %s, so requests wait in the spool: %s",
                    courier->endpoint.origin, cause);
    back_off(courier, retry_after_ns);
}

static void note_success(struct sw_courier *courier, size_t size, uint64_t rejected,
                         const char *remark)
{
    courier->counts.delivered++;
    courier->counts.delivered_bytes += size;
    courier->counts.rejected += rejected;
    if (courier->told_of_failure)
        tell(courier, "delivering again");
    courier->told_of_failure = false;
    if (rejected)
        tell_seldom(courier, REJECTION, "%s rejected %" PRIu64 " of a request's profiles%s%s",
                    courier->endpoint.origin, rejected, *remark ? ": " : "", remark);
    else if (*remark)
        tell_seldom(courier, REJECTION, "%s warns: %s", courier->endpoint.origin, remark);
}

/* The fault is in our settings or the server's, and the same request will do once it is mended. */
static bool blames_settings(int status)
{
    return status / 100 == 3 || status == 401 || status == 403 || status == 404 || status == 407;
}

static const char *hint_for(int status)
{
    if (status / 100 == 3)
        return " (redirects are not followed; give the final URL)";
    if (status == 401 || status == 403)
        return " (check the credentials and the tenant)";
    return status == 404 ? " (check the URL, and that the server takes profiles)" : "";
}

struct verdict {
    bool is_worth_repeating;
    bool may_be_kept;  /* by the server */
    bool may_be_cause; /* the request itself, so it must not hold up the others */
};

/* OTLP would have only 502, 503 and 504 repeated of the 5xx, but a proxy says 500 of a passing
 * fault too, and giving up would lose the request. A firewall may say 403 of one request alone. */
static struct verdict weigh(const struct sw_back_end *back_end, const struct sw_answer *answer)
{
    struct sw_bytes body = {answer->body.items, answer->body.count};
    int status = back_end->interpret ? back_end->interpret(answer->status, body) : answer->status;
    bool may_be_kept = answer->was_sent && (status < 300 || status >= 500) && status != 503;
    return (struct verdict){!status || status == 429 || status >= 500 || blames_settings(status),
                            may_be_kept, may_be_kept || status != answer->status || status == 403};
}

static struct sw_reply read_reply(const struct sw_courier *courier, const struct sw_answer *answer)
{
    struct sw_bytes body = {answer->body.items, answer->body.count};
    bool is_success = answer->status / 100 == 2;
    if (!answer->status)
        return (struct sw_reply){0, {(const uint8_t *)answer->failure, strlen(answer->failure)}};
    if (answer->status / 100 == 3) /* its text is apt to hold a URL */
        return (struct sw_reply){0};
    if (courier->back_end->read_reply)
        return courier->back_end->read_reply(is_success, body);
    return is_success ? (struct sw_reply){0} : (struct sw_reply){0, body};
}

static void note_answer(struct sw_courier *courier, const struct sw_answer *answer,
                        bool will_repeat, size_t size)
{
    int status = answer->status;
    struct sw_reply reply = read_reply(courier, answer);
    SW_AUTO_FREE char *quote = sw_endpoint_quote(&courier->endpoint, reply.message);
    SW_AUTO_FREE char *cause =
        sw_format_text("status %d%s%s%s", status, *quote ? ": " : "", quote, hint_for(status));
    if (will_repeat) {
        note_failure(courier, blames_settings(status) ? SETTINGS : FAILURE, status ? cause : quote,
                     answer->retry_after_ns);
        return;
    }
    courier->pause_ns = 0;
    if (status < 300) {
        note_success(courier, size, reply.rejected, quote);
        return;
    }
    courier->counts.refused++;
    tell_seldom(courier, REFUSAL, "%s refused a request, which is dropped: %s",
                courier->endpoint.origin, cause);
}

static bool refresh_endpoint(struct sw_courier *courier, struct sw_error *error)
{
    struct sw_endpoint fresh = {0};
    bool found = courier->back_end->find_endpoint(courier->options, &fresh, error);
    sw_endpoint_free(found ? &courier->endpoint : &fresh);
    if (found)
        courier->endpoint = fresh;
    return found;
}

/* Lets go of the lock meanwhile. Returns whether the server answered. */
static bool attempt(struct sw_courier *courier)
{
    struct sw_error error = {.message = "there are no descriptors left to read the spool with"};
    struct sw_request request;
    struct sw_spooled *entry =
        refresh_endpoint(courier, &error) ? sw_spool_take(&courier->spool, &request) : NULL;
    if (!entry) {
        if (courier->spool.waiting)
            note_failure(courier, SETTINGS, error.message, 0);
        return false;
    }
    /* It is marked beforehand, since the agent may be killed before the answer comes. */
    bool was_in_doubt = entry->may_have_arrived;
    sw_spool_mark(&courier->spool, entry, true);
    pthread_mutex_unlock(&courier->lock);
    struct sw_answer answer = sw_http_post(&courier->http, &courier->endpoint,
                                           courier->back_end->headers(request.body), &request);
    pthread_mutex_lock(&courier->lock);
    struct verdict verdict = weigh(courier->back_end, &answer);
    courier->counts.duplicates += was_in_doubt && verdict.may_be_kept;
    note_answer(courier, &answer, verdict.is_worth_repeating, request.body.size);
    if (verdict.is_worth_repeating) {
        entry->setbacks += verdict.may_be_cause;
        sw_spool_mark(&courier->spool, entry, was_in_doubt || verdict.may_be_kept);
        sw_spool_put_back(&courier->spool);
    } else {
        sw_spool_remove_taken(&courier->spool);
    }
    SW_VECTOR_FREE(&answer.body);
    return answer.status;
}

static void *run(void *context)
{
    struct sw_courier *courier = context;
    pthread_mutex_lock(&courier->lock);
    for (bool is_over = false; !is_over; publish(courier)) {
        uint64_t now_ns = sw_now_ns(), deadline_ns = courier->http.deadline_ns;
        struct timespec resume = sw_timespec(courier->resume_ns);
        if (deadline_ns &&
            (!courier->spool.waiting || SW_MAX(now_ns, courier->resume_ns) >= deadline_ns))
            is_over = true;
        else if (!courier->spool.waiting)
            pthread_cond_wait(&courier->changed, &courier->lock);
        else if (now_ns < courier->resume_ns)
            pthread_cond_timedwait(&courier->changed, &courier->lock, &resume);
        else
            is_over = !attempt(courier) && deadline_ns;
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

/* Signals are the program's, and a closed connection must not raise SIGPIPE. */
static bool start_thread(struct sw_courier *courier, struct sw_error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&courier->thread, NULL, run, courier);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    courier->is_running = !failure;
    return !failure || sw_fail(error, "cannot start a thread: %s", strerror(failure));
}

/* Its name keeps what was meant for one server or tenant from ever going to another. */
static bool open_spool(struct sw_courier *courier, struct sw_error *error)
{
    const struct sw_exporter_options *options = courier->options;
    char name[32];
    snprintf(name, sizeof name, "%s-%08" PRIx32, courier->back_end->name,
             sw_endpoint_fingerprint(&courier->endpoint));
    if (!sw_spool_open(&courier->spool, options->spool, name,
                       options->spool_bytes ? options->spool_bytes : SW_DEFAULT_SPOOL_BYTES, error))
        return false;
    publish(courier);
    return true;
}

struct sw_courier *sw_courier_start(const struct sw_back_end *back_end,
                                    const struct sw_exporter_options *options,
                                    struct sw_error *error)
{
    struct sw_courier *courier = SW_NEW(struct sw_courier);
    courier->back_end = back_end;
    courier->options = options;
    courier->counts.back_end = back_end->name;
    pthread_mutex_init(&courier->lock, NULL);
    pthread_mutex_init(&courier->published_lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&courier->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    if (refresh_endpoint(courier, error) && sw_http_open(&courier->http, error) &&
        open_spool(courier, error) && start_thread(courier, error))
        return courier;
    sw_courier_free(courier);
    return NULL;
}

static void put(void *context, const struct sw_request *request)
{
    struct sw_courier *courier = context;
    pthread_mutex_lock(&courier->lock);
    sw_spool_add(&courier->spool, request);
    int failure = courier->spool.disk_failure;
    if (failure)
        tell_seldom(courier, DISK, "cannot write to the spool, so requests wait in memory: %s",
                    failure == EFBIG ? "--spool-limit is too small" : strerror(failure));
    publish(courier);
    pthread_cond_signal(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
}

static void fail(void *context)
{
    struct sw_courier *courier = context;
    const char *cause = strerror(errno);
    pthread_mutex_lock(&courier->lock);
    courier->spool.unsaved++;
    tell_seldom(courier, LOSS, "a request could not be made, and is lost: %s", cause);
    publish(courier);
    pthread_mutex_unlock(&courier->lock);
}

struct sw_outbox sw_courier_outbox(struct sw_courier *courier)
{
    return (struct sw_outbox){put, fail, courier};
}

void sw_courier_ask_to_stop(struct sw_courier *courier, uint64_t deadline_ns)
{
    pthread_mutex_lock(&courier->lock);
    courier->http.deadline_ns = deadline_ns;
    courier->resume_ns = courier->not_before_ns; /* it may be up again */
    pthread_cond_signal(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
}

void sw_courier_await_stop(struct sw_courier *courier)
{
    if (!courier->is_running)
        return;
    pthread_join(courier->thread, NULL);
    courier->is_running = false;
    sw_spool_close(&courier->spool);
    publish(courier);
}

struct sw_delivery sw_courier_delivery(struct sw_courier *courier)
{
    pthread_mutex_lock(&courier->published_lock);
    struct sw_delivery delivery = courier->published;
    pthread_mutex_unlock(&courier->published_lock);
    return delivery;
}

void sw_courier_free(struct sw_courier *courier)
{
    sw_spool_close(&courier->spool);
    sw_http_close(&courier->http);
    sw_endpoint_free(&courier->endpoint);
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    pthread_mutex_destroy(&courier->published_lock);
    free(courier);
}
