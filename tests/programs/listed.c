/* Functions of each kind that a symbol table has. It needs no headers or libraries, so that it can
 * be built for any machine. */
int table[64] = {1};
static const char text[] = "not a function";

int first(int number);
int second(int number);
int fallback(void);

__attribute__((noinline)) static int hidden_helper(int number)
{
    return table[number & 63] + text[number & 7];
}

int first(int number)
{
    return hidden_helper(number) * 3;
}

int second(int number)
{
    return hidden_helper(number + 1) - first(number);
}

__attribute__((weak)) int fallback(void)
{
    return 7;
}

#ifdef __ELF__
int an_alias_of_first(int number) __attribute__((alias("first")));
#define PREFIX ""
#else
#define PREFIX "_"
#endif

int mangled(int number) __asm__(PREFIX "_ZN5shape4areaEi");
int mangled(int number)
{
    return number + 11;
}
