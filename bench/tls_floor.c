/* bench-tls-floor SECONDS CPU CPU: what OpenSSL alone carries over one loopback socket, in writes
 * of 1 MiB, with the protocol and cipher of an encrypted link. It prints a line of JSON. */
#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, WARMUP = 32, KEY_BYTES = 32 };

static unsigned char buffer[MIB];

static void require(int good, const char *what)
{
    if (!good) {
        fprintf(stderr, "bench-tls-floor: %s failed\n", what);
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static unsigned find_key(SSL *ssl, const char *name, unsigned char *key, unsigned capacity)
{
    (void)ssl, (void)name, (void)capacity;
    memset(key, 1, KEY_BYTES);
    return KEY_BYTES;
}

static unsigned offer_key(SSL *ssl, const char *hint, char *name, unsigned name_capacity,
                          unsigned char *key, unsigned capacity)
{
    (void)hint;
    snprintf(name, name_capacity, "floor");
    return find_key(ssl, name, key, capacity);
}

/* Reading ahead into a large buffer is the fastest way to receive. */
static SSL *start(int fd, int server, const char *cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(strtoul(cpu, NULL, 10), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "taking the CPU");
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    require(context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) &&
                SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256"),
            "setting OpenSSL up");
    SSL_CTX_set_psk_client_callback(context, offer_key);
    SSL_CTX_set_psk_server_callback(context, find_key);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, MIB / 4);
    SSL *ssl = SSL_new(context);
    require(ssl && SSL_set_fd(ssl, fd) && (server ? SSL_accept(ssl) : SSL_connect(ssl)) == 1,
            "the handshake");
    return ssl;
}

static void receive(SSL *ssl, double seconds)
{
    double begun = now();
    for (long count = -WARMUP;; count++) {
        if (count == 0)
            begun = now();
        if (count > 0 && now() - begun >= seconds) {
            printf("{\"mb_per_s\": %.1f}\n", (double)count / (now() - begun));
            return;
        }
        for (size_t done = 0, length; done < MIB; done += length)
            require(SSL_read_ex(ssl, buffer + done, MIB - done, &length), "a read");
        require(buffer[0] == (unsigned char)count && buffer[MIB - 1] == buffer[0], "the check");
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("Usage: bench-tls-floor SECONDS CPU CPU\n", stderr);
        return 2;
    }
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, any, sizeof address) == 0 && listen(listener, 1) == 0 &&
                getsockname(listener, any, &(socklen_t){sizeof address}) == 0,
            "listening");
    pid_t sender = fork();
    require(sender >= 0, "fork");
    if (sender == 0) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        require(connect(fd, any, sizeof address) == 0, "connecting");
        SSL *ssl = start(fd, 0, argv[3]);
        for (long count = -WARMUP;; count++) {
            buffer[0] = buffer[MIB - 1] = (unsigned char)count;
            require(SSL_write(ssl, buffer, MIB) == MIB, "a write");
        }
    }
    receive(start(accept(listener, NULL, NULL), 1, argv[2]), strtod(argv[1], NULL));
    kill(sender, SIGKILL);
    waitpid(sender, NULL, 0);
    return 0;
}
