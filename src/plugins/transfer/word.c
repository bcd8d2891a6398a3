/* 64-bit words: atomics on them, signals in them, and waiting for them. */
#include "base/clock.h"
#include "plugins/transfer/transfer.h"

#include <stdatomic.h>

sw_status_t sw_word_aligned(uint64_t address)
{
    if (sw_likely(address % sizeof(uint64_t) == 0))
        return SW_OK;
    return sw_fail(SW_ERR_RANGE, "a signal or atomic word must be aligned to 8 bytes");
}

uint64_t sw_word_apply(void *word, uint64_t op, uint64_t operand, uint64_t compare)
{
    _Atomic uint64_t *target = word;
    if (op == SW_ATOMIC_ADD)
        return atomic_fetch_add(target, operand);
    if (op == SW_ATOMIC_SWAP)
        return atomic_exchange(target, operand);
    atomic_compare_exchange_strong(target, &compare, operand);
    return compare;
}

void sw_word_signal(void *word, uint64_t value, bool add)
{
    /* Pairs with the acquire of whoever reads the signal: the data before it is then visible. */
    if (add)
        atomic_fetch_add_explicit((_Atomic uint64_t *)word, value, memory_order_release);
    else
        atomic_store_explicit((_Atomic uint64_t *)word, value, memory_order_release);
}

/* Completes the wait if it is over. A word that takes a system call is read only when `thorough`.
 */
static bool check(sw_transfer_t *transfer, sw_op_t *op, bool thorough)
{
    const sw_wait_args_t *wait = &op->wait;
    const _Atomic uint64_t *word = sw_host_pointer(transfer->host, wait->address, sizeof *word);
    uint64_t value = 0;
    sw_status_t status = SW_OK;
    if (sw_likely(word))
        value = atomic_load_explicit(word, memory_order_acquire); /* pairs with sw_word_signal() */
    else if (thorough)
        status =
            sw_host_read(transfer->host, &(sw_piece_t){wait->address, sizeof value, 0}, &value);
    else
        return false;

    bool over = wait->compare == SW_CMP_GE ? value >= wait->value
                                           : (value == wait->value) == (wait->compare == SW_CMP_EQ);
    if (!over && status == SW_OK)
        return false;
    sw_list_remove(&op->node);
    sw_op_finish(op, status, &(sw_result_t){.peer = wait->from, .value = value});
    return true;
}

sw_status_t sw_wait_start(sw_transfer_t *transfer, sw_command_t *command)
{
    const sw_wait_args_t *args = command->args;
    if (command->args_length != sizeof *args || args->compare > SW_CMP_NE)
        return sw_fail(SW_ERR_INVALID, "a signal wait has an unknown comparison");
    sw_status_t status = sw_word_aligned(args->address);
    if (status != SW_OK)
        return status;

    sw_op_t *op = sw_op_of(command);
    sw_op_begin(op, SW_STAGE_WAIT, NULL);
    op->wait = *args;
    sw_list_init(&op->node);
    if (check(transfer, op, true))
        return SW_PENDING;
    if (args->from != SW_PEER_NONE)
        status = sw_expect(transfer, args->from);
    if (status != SW_OK)
        return status;
    sw_list_append(&transfer->waits, &op->node);
    return SW_PENDING;
}

void sw_waits_poll(sw_transfer_t *transfer)
{
    /* Peers write such words through this worker, but the program or a kernel may write them too.
     */
    uint64_t now = sw_now_coarse();
    bool thorough = transfer->written || now != transfer->checked;
    transfer->written = false;
    transfer->checked = now;
    sw_list_each (op, &transfer->waits, sw_op_t, node)
        check(transfer, op, thorough);
}

void sw_waits_fail(sw_transfer_t *transfer, sw_peer_t from, const sw_contact_t *gone)
{
    sw_list_each (op, &transfer->waits, sw_op_t, node) {
        /* Signalling may have been the last thing that the peer did. */
        if (op->wait.from == from && !check(transfer, op, true)) {
            sw_list_remove(&op->node);
            sw_op_finish(op, sw_fail_gone(gone), &(sw_result_t){.peer = gone->peer});
        }
    }
}
