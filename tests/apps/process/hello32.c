/* A dynamic 32-bit x86 program that needs the 32-bit loader, but no headers or libraries. */

void _start(void)
{
    static const char text[] = "hello from 32 bits\n";
    int result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(4), "b"(1), "c"(text), "d"(sizeof text - 1));
    __asm__ volatile("int $0x80" : : "a"(1), "b"(7));
}
