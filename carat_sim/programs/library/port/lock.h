/* The only lock that these files take guards musl's own abort, which is not used. */
#define LOCK(lock) ((void)0)
#define UNLOCK(lock) ((void)0)
