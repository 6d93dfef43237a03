/* A library's function with a name that the preloaded library defines too. */

int wait(int days, int hours, double share)
{
    return (int)((days * 24 + hours) * share);
}
