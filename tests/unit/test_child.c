#include "check.h"
#include "io/child.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void try_lock(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static lr_status greet(const void *job, lr_reply *reply, lr_error *error)
{
    (void)job;
    (void)error;
    try_lock();
    lr_reply_send(reply, "hello", sizeof "hello");
    return LR_OK;
}

static void assert_greets(const lr_resources *resources)
{
    lr_child child = {"file", "library", resources, greet, .try_lock = try_lock};
    char text[sizeof "hello"];
    assert_int_equal(lr_child_start(&child, NULL), LR_OK);
    lr_status status = lr_child_receive(&child, text, sizeof text, NULL);
    assert_int_equal(lr_child_finish(&child, status, NULL), LR_OK);
    assert_string_equal(text, "hello");
}

static unsigned handler_calls;

static void count_call(void)
{
    handler_calls++;
}

static void the_hosts_fork_handlers_do_not_run(void **state)
{
    (void)state;
    pthread_atfork(count_call, count_call, NULL);
    assert_greets(NULL);
    assert_int_equal(handler_calls, 0);
}

static bool unlock_at_first_poll(void *polls)
{
    if (++*(unsigned *)polls == 1) {
        pthread_mutex_unlock(&lock);
    }
    return *(unsigned *)polls > 100; /* ends a wait for a child that is stuck */
}

static void a_child_that_finds_a_lock_held_is_replaced(void **state)
{
    (void)state;
    unsigned polls = 0;
    pthread_mutex_lock(&lock);
    assert_greets(&(lr_resources){.interrupted = unlock_at_first_poll, .user = &polls});
}

static void *allocate_until(void *done)
{
    while (!*(atomic_bool *)done) {
        void *volatile block = malloc(50000);
        free(block);
    }
    return NULL;
}

static void children_start_while_another_thread_allocates(void **state)
{
    (void)state;
    atomic_bool done = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, allocate_until, &done), 0);
    for (int i = 0; i < 20; i++) {
        assert_greets(NULL);
    }
    done = true;
    pthread_join(thread, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_fork_handlers_do_not_run),
        cmocka_unit_test(a_child_that_finds_a_lock_held_is_replaced),
        cmocka_unit_test(children_start_while_another_thread_allocates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
