/* Built more than once, with BURN defined as a different name each time. */
#ifndef BURN
#define BURN first_burn
#endif

__attribute__((noinline)) void BURN(long rounds)
{
    for (volatile long i = 0; i < rounds; i++) {
    }
}

/* Takes a kilobyte of stack for each call. */
__attribute__((noinline)) int c_descend(int depth,
                                        void (*callback)(void)) // NOLINT(misc-no-recursion)
{
    volatile char room[1024];
    room[0] = 1;
    if (depth > 1)
        c_descend(depth - 1, callback);
    else
        callback();
    return room[0];
}

int main(void)
{
    BURN(200000000);
    return 0;
}
