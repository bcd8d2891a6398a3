/* What a link does with its peer's secret: it seals the hello, and keys the TLS session. */
#include "base/system.h"
#include "link/tcp/tcp.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <poll.h>
#include <stdlib.h>

/* Each key comes from the whole greeting, nonce included, so it is used once and its IV may be
 * zero. The hello holds the caller's own secret, which is why even a plain link hides it. */
static bool apply_seal(sw_tcp_greeting_t *greeting, const sw_key_t *secret, bool sealing,
                       sw_key_t *key)
{
    static const uint8_t iv[12];
    uint8_t *hello = (uint8_t *)(greeting + 1);
    sw_key_t seal;
    int length;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    bool done =
        cipher &&
        sw_key_derive(secret, "hello", greeting, offsetof(sw_tcp_greeting_t, tag), &seal) ==
            SW_OK &&
        sw_key_derive(secret, "session", greeting, offsetof(sw_tcp_greeting_t, tag), key) ==
            SW_OK &&
        EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, seal.bytes, iv, sealing) &&
        EVP_CipherUpdate(cipher, hello, &length, hello, (int)greeting->hello_length) &&
        (sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, SW_TCP_TAG, greeting->tag)) &&
        EVP_CipherFinal_ex(cipher, hello + length, &length) > 0 &&
        (!sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, SW_TCP_TAG, greeting->tag));
    EVP_CIPHER_CTX_free(cipher);
    explicit_bzero(&seal, sizeof seal);
    if (!done)
        ERR_clear_error(); /* the program may be using that queue too */
    return done;
}

sw_status_t sw_tcp_seal(sw_tcp_greeting_t *greeting, const sw_key_t *secret, sw_key_t *key)
{
    sw_status_t status = sw_random(greeting->nonce, sizeof greeting->nonce);
    if (status == SW_OK && !apply_seal(greeting, secret, true, key))
        return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot encrypt with AES-GCM");
    return status;
}

bool sw_tcp_unseal(sw_tcp_greeting_t *greeting, const sw_key_t *secret, sw_key_t *key)
{
    return apply_seal(greeting, secret, false, key);
}

static ssize_t read_input(sw_pipe_t *pipe, void *bytes, size_t capacity)
{
    sw_tcp_session_t *session = sw_container(pipe, sw_tcp_session_t, pipe);
    size_t length = sw_min(capacity, session->input_length);
    if (length == 0) {
        errno = EAGAIN;
        return -1;
    }
    memcpy(bytes, session->input, length);
    session->input += length;
    session->input_length -= length;
    return (ssize_t)length;
}

static ssize_t write_output(sw_pipe_t *pipe, const void *bytes, size_t length)
{
    sw_tcp_session_t *session = sw_container(pipe, sw_tcp_session_t, pipe);
    if (length > session->output_capacity - session->output_length) {
        errno = ENOBUFS;
        return -1;
    }
    memcpy(session->output + session->output_length, bytes, length);
    session->output_length += length;
    return (ssize_t)length;
}

static void keep_pipe(sw_pipe_t *pipe)
{
    (void)pipe;
}

sw_status_t sw_tcp_session_open(const sw_key_t *key, const sw_address_t *remote, bool server,
                                sw_tcp_session_t **out)
{
    static const sw_pipe_ops_t memory = {
        .read = read_input, .write = write_output, .room = POLLOUT, .close = keep_pipe};
    sw_tcp_session_t *session = *out = calloc(1, sizeof *session);
    if (!session)
        return sw_fail_memory();
    session->pipe = (sw_pipe_t){.ops = &memory, .fd = -1, .remote = *remote};
    sw_status_t status = sw_tls_start(&session->tls, &session->pipe, key, server);
    return status == SW_OK ? sw_tls_go_one_way(&session->tls) : status;
}

sw_status_t sw_tcp_session_shake(sw_tcp_session_t *session)
{
    sw_status_t status = sw_tls_secure(&session->tls);
    return status == SW_OK ? sw_tls_hand_over(&session->tls, &session->records) : status;
}

sw_status_t sw_tcp_session_write(sw_tcp_session_t *session, const struct iovec *parts, size_t count)
{
    if (sw_likely(session->tls.secured))
        return sw_records_seal(&session->records, parts, count,
                               session->output + session->output_length, &session->output_length);
    sw_status_t status = SW_OK;
    for (const struct iovec *part = parts; part < parts + count; part++)
        for (size_t done = 0; done < part->iov_len && status == SW_OK;)
            status = sw_tls_write(&session->tls, (const uint8_t *)part->iov_base + done,
                                  part->iov_len - done, &done);
    return status;
}

sw_status_t sw_tcp_session_read(sw_tcp_session_t *session, uint8_t *out, size_t *written)
{
    if (sw_likely(session->tls.secured))
        return sw_records_open(&session->records, &session->input, &session->input_length, out,
                               written);
    sw_status_t status = sw_tls_read(&session->tls, out, SW_RECORD_DATA, written);
    return status == SW_OK && session->tls.secured
               ? sw_tls_hand_over(&session->tls, &session->records)
               : status;
}

void sw_tcp_session_close(sw_tcp_session_t **session)
{
    if (*session) {
        sw_tls_stop(&(*session)->tls);
        sw_records_stop(&(*session)->records);
        free((*session)->partial);
    }
    free(*session);
    *session = NULL;
}
