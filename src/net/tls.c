#include "net/tls.h"

#include "base/error.h"
#include "net/encryption.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>

static const unsigned char identity[] = "sidewire";

enum { MAX_EARLY_BYTES = 1 << 20 };

static SSL_CTX *context;
static BIO_METHOD *pipe_method;

/* ---- The pipe as a BIO: OpenSSL's own would raise SIGPIPE, and knows only sockets ----------- */

static int note_result(BIO *bio, ssize_t moved, int direction)
{
    sw_tls_t *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    if (moved < 0 && errno == EAGAIN) {
        BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    } else if (moved <= 0 && !tls->ended) {
        tls->ended = true;
        tls->error = moved < 0 ? errno : 0;
    }
    return (int)moved;
}

static int bio_read(BIO *bio, char *bytes, int capacity)
{
    sw_pipe_t *pipe = ((sw_tls_t *)BIO_get_data(bio))->pipe;
    return note_result(bio, pipe->ops->read(pipe, bytes, (size_t)capacity), BIO_FLAGS_READ);
}

static int bio_write(BIO *bio, const char *bytes, int length)
{
    sw_pipe_t *pipe = ((sw_tls_t *)BIO_get_data(bio))->pipe;
    return note_result(bio, pipe->ops->write(pipe, bytes, (size_t)length), BIO_FLAGS_WRITE);
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* ---- The key ------------------------------------------------------------------------------ */

static int make_session(SSL *ssl, SSL_SESSION **out)
{
    static const unsigned char aes_128_gcm_sha256[] = {0x13, 0x01};
    const sw_tls_t *tls = SSL_get_app_data(ssl);
    const SSL_CIPHER *cipher = SSL_CIPHER_find(ssl, aes_128_gcm_sha256);
    SSL_SESSION *session = SSL_SESSION_new();
    if (!session || !cipher ||
        !SSL_SESSION_set1_master_key(session, tls->key.bytes, sizeof tls->key.bytes) ||
        !SSL_SESSION_set_cipher(session, cipher) ||
        !SSL_SESSION_set_max_early_data(session, tls->early ? MAX_EARLY_BYTES : 0) ||
        !SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION)) {
        SSL_SESSION_free(session);
        return 0;
    }
    *out = session;
    return 1;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **name, size_t *length,
                     SSL_SESSION **session)
{
    (void)digest; /* there is one suite */
    *name = identity;
    *length = sizeof identity - 1;
    return make_session(ssl, session);
}

static int find_key(SSL *ssl, const unsigned char *name, size_t length, SSL_SESSION **session)
{
    return length == sizeof identity - 1 && memcmp(name, identity, length) == 0 &&
           make_session(ssl, session);
}

/* OpenSSL gives a session's traffic secrets out only as lines for a log. */
static void note_secret(const SSL *ssl, const char *line)
{
    static const char name[] = "CLIENT_TRAFFIC_SECRET_0 ";
    sw_tls_t *tls = SSL_get_app_data(ssl);
    if (!tls->one_way || strncmp(line, name, sizeof name - 1) != 0)
        return;
    const unsigned char *digits = (const unsigned char *)strrchr(line, ' ') + 1;
    tls->has_traffic = strlen((const char *)digits) == 2 * sizeof tls->traffic.bytes;
    for (size_t i = 0; tls->has_traffic && i < sizeof tls->traffic.bytes; i++)
        tls->traffic.bytes[i] = (uint8_t)(16 * OPENSSL_hexchar2int(digits[2 * i]) +
                                          OPENSSL_hexchar2int(digits[2 * i + 1]));
}

static void make_context(void)
{
    sw_openssl_start();
    SSL_CTX *made = SSL_CTX_new(TLS_method());
    pipe_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sidewire pipe");
    if (!made || !pipe_method || !SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256")) {
        SSL_CTX_free(made);
        return;
    }
    BIO_meth_set_read(pipe_method, bio_read);
    BIO_meth_set_write(pipe_method, bio_write);
    BIO_meth_set_ctrl(pipe_method, bio_control);
    SSL_CTX_set_psk_use_session_callback(made, offer_key);
    SSL_CTX_set_psk_find_session_callback(made, find_key);
    SSL_CTX_set_keylog_callback(made, note_secret);
    /* Whatever the host's settings say: without the exchange there is no forward secrecy. */
    SSL_CTX_clear_options(made, SSL_OP_ALLOW_NO_DHE_KEX);
    SSL_CTX_set_num_tickets(made, 0);
    SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(made, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                               SSL_MODE_RELEASE_BUFFERS);
    context = made;
}

/* ---- Sessions ----------------------------------------------------------------------------- */

/* Also empties OpenSSL's queue of errors, which the program may be using too. */
static const char *take_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason ? reason : "no reason given";
}

sw_status_t sw_tls_start(sw_tls_t *tls, sw_pipe_t *pipe, const sw_key_t *key, bool server)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_context);
    *tls = (sw_tls_t){.pipe = pipe, .key = *key, .wants = pipe->ops->room};
    tls->ssl = context ? SSL_new(context) : NULL;
    BIO *bio = tls->ssl ? BIO_new(pipe_method) : NULL;
    if (!bio)
        return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot start TLS 1.3: %s", take_reason());
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_app_data(tls->ssl, tls);
    if (server) {
        SSL_set_accept_state(tls->ssl);
    } else {
        /* No authority is trusted, so a server cannot show a certificate in place of the key. */
        SSL_set_verify(tls->ssl, SSL_VERIFY_PEER, NULL);
        SSL_set_connect_state(tls->ssl);
    }
    return SW_OK;
}

sw_status_t sw_tls_go_one_way(sw_tls_t *tls)
{
    tls->one_way = tls->early = true;
    SSL_set_max_early_data(tls->ssl, MAX_EARLY_BYTES);
    SSL_set_recv_max_early_data(tls->ssl, MAX_EARLY_BYTES);
    SSL_set_options(tls->ssl, SSL_OP_NO_ANTI_REPLAY);
    /* A server that asks for another group throws the early data away. Every OpenSSL has this. */
    if (!SSL_set1_groups_list(tls->ssl, "P-256"))
        return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot exchange keys in P-256: %s", take_reason());
    return SW_OK;
}

sw_status_t sw_tls_hand_over(sw_tls_t *tls, sw_records_t *records)
{
    sw_status_t status = tls->has_traffic && !SSL_has_pending(tls->ssl)
                             ? sw_records_start(records, &tls->traffic, !SSL_is_server(tls->ssl))
                             : sw_fail(SW_ERR_SYSTEM, "OpenSSL did not hand the TLS session over");
    SSL_free(tls->ssl);
    tls->ssl = NULL;
    explicit_bzero(&tls->traffic, sizeof tls->traffic);
    explicit_bzero(&tls->key, sizeof tls->key);
    return status;
}

void sw_tls_stop(sw_tls_t *tls)
{
    SSL_free(tls->ssl);
    tls->pipe->ops->close(tls->pipe);
    explicit_bzero(tls, sizeof *tls);
}

static sw_status_t fail_ended(const sw_tls_t *tls, const char *who)
{
    if (tls->error == 0 || tls->error == ECONNRESET || tls->error == EPIPE)
        return sw_fail(SW_ERR_CLOSED, "%s closed the connection", who);
    if (tls->error == ECONNREFUSED)
        return sw_fail(SW_ERR_NOT_FOUND, "nobody listens on %s", who);
    errno = tls->error;
    sw_fail_errno("cannot reach %s", who);
    return tls->secured ? SW_ERR_PEER_LOST : SW_ERR_NOT_FOUND;
}

static sw_status_t explain(sw_tls_t *tls, int result)
{
    int error = SSL_get_error(tls->ssl, result);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) {
        tls->wants = tls->pipe->ops->room;
        if (error == SSL_ERROR_WANT_READ)
            tls->wants = POLLIN;
        return SW_ERR_AGAIN;
    }
    bool alerted = ERR_GET_REASON(ERR_peek_error()) >= SSL_AD_REASON_OFFSET;
    const char *reason = take_reason();
    char who[SW_ADDRESS_TEXT];
    sw_address_text(&tls->pipe->remote, who);
    if (alerted && !tls->secured)
        return sw_fail(SW_ERR_REFUSED, "%s turned this end away: %s (see SIDEWIRE_KEY_FILE)", who,
                       sw_key_is_set(&tls->key) ? "it has another key, or none"
                                                : "it wants a key, and this end has none");
    if (tls->ended || error == SSL_ERROR_ZERO_RETURN)
        return fail_ended(tls, who);
    return sw_fail(SW_ERR_PROTOCOL, "%s does not speak Sidewire's TLS: %s", who, reason);
}

sw_status_t sw_tls_secure(sw_tls_t *tls)
{
    if (tls->secured)
        return SW_OK;
    ERR_clear_error();
    tls->early = false;
    int result = SSL_do_handshake(tls->ssl);
    if (result != 1)
        return explain(tls, result);
    tls->secured = SSL_session_reused(tls->ssl) &&
                   SSL_get_early_data_status(tls->ssl) != SSL_EARLY_DATA_REJECTED;
    return tls->secured ? SW_OK : sw_fail(SW_ERR_REFUSED, "the other end did not use the key");
}

/* SSL_get_error() needs an empty queue of errors, and looking costs less than emptying it. */
static void clear_errors(void)
{
    if (ERR_peek_error() != 0)
        ERR_clear_error();
}

sw_status_t sw_tls_read(sw_tls_t *tls, void *bytes, size_t capacity, size_t *done)
{
    size_t moved = 0;
    clear_errors();
    if (tls->early) {
        int result = SSL_read_early_data(tls->ssl, bytes, capacity, &moved);
        *done += moved;
        if (result != SSL_READ_EARLY_DATA_FINISH)
            return result == SSL_READ_EARLY_DATA_SUCCESS ? SW_OK : explain(tls, 0);
    }
    sw_status_t status = sw_tls_secure(tls);
    if (status != SW_OK || tls->one_way)
        return status;
    int result = SSL_read_ex(tls->ssl, bytes, capacity, &moved);
    *done += moved;
    return result == 1 ? SW_OK : explain(tls, result);
}

sw_status_t sw_tls_write(sw_tls_t *tls, const void *bytes, size_t length, size_t *done)
{
    size_t moved = 0;
    clear_errors();
    int result = tls->early ? SSL_write_early_data(tls->ssl, bytes, length, &moved)
                            : SSL_write_ex(tls->ssl, bytes, length, &moved);
    *done += moved;
    if (result != 1)
        return explain(tls, result);
    if (++tls->records == SW_RECORDS_PER_KEY) {
        tls->records = 0;
        SSL_key_update(tls->ssl, SSL_KEY_UPDATE_NOT_REQUESTED);
    }
    return SW_OK;
}
