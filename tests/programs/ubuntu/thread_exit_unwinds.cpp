// pthread_exit and cancellation run destructors, and pass through a catch (...) that throws on.
#include <cstdio>
#include <pthread.h>
#include <unistd.h>

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("%s ", name); }
};

static void leave(void *is_cancelled) {
    Noisy inner{"inner"};
    while (is_cancelled)
        pause();
    pthread_exit(const_cast<char *>("result"));
}

static void *run(void *is_cancelled) {
    Noisy outer{"outer"};
    try {
        Noisy tried{"tried"};
        leave(is_cancelled);
    } catch (int) {
        std::printf("wrong ");
    } catch (...) {
        std::printf("caught ");
        throw;
    }
    return nullptr;
}

int main() {
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, run, nullptr);
    pthread_join(thread, &result);
    std::puts(static_cast<char *>(result));
    pthread_create(&thread, nullptr, run, &thread);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    std::printf("%d\n", result == PTHREAD_CANCELED);
    Noisy last{"main"};
    pthread_exit(nullptr);
}
