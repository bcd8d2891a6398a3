<abi-corpus version='2.1' architecture='elf-amd-x86_64'>
  <elf-variable-symbols>
    <elf-symbol name='SW_ACCESS_ATOMIC_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ACCESS_NONE_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ACCESS_READ_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ACCESS_WRITE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ALLGATHERV_is_e' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ALLGATHER_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ALLREDUCE_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ALLTOALLV_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ALLTOALL_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ATOMIC_ADD_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ATOMIC_CSWAP_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ATOMIC_SWAP_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_AVERAGE_is_a' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BARRIER_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BFLOAT16_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BITWISE_AND_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BITWISE_OR_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BITWISE_XOR_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BLANK_is_b1a9c0de5eed7e57' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BROADCAST_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BUSY_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_BYTE_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CARRIED_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CARRY_BACK_is_20' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CMP_EQ_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CMP_GE_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CMP_NE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_COMPLEX_DOUBLE_is_e' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_COMPLEX_FLOAT_is_d' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CONNECT_OPEN_is_100' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_CONNECT_RDMA_CM_is_200' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DONE_DATA_MAX_is_34' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DONE_IDS_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DONE_RESULT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DONE_SHORT_is_ff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DOUBLE_INDEX_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_DOUBLE_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_ACCESS_is_fffffffffffffff3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_AGAIN_is_ffffffffffffffff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_CANCELED_is_fffffffffffffff6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_CLOSED_is_ffffffffffffffef' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_EXISTS_is_fffffffffffffffa' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_FORKED_is_ffffffffffffffeb' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_FULL_is_ffffffffffffffea' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_INVALID_is_fffffffffffffffe' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_KEY_is_fffffffffffffff2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_LIMIT_is_fffffffffffffffc' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_NOT_FOUND_is_fffffffffffffffb' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_NO_MEMORY_is_fffffffffffffffd' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_PEER_LOST_is_ffffffffffffffee' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_PROTOCOL_is_fffffffffffffff1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_RANGE_is_fffffffffffffff4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_REFUSED_is_fffffffffffffff0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_SERVICE_LOST_is_ffffffffffffffec' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_SYSTEM_is_fffffffffffffff8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_TIMEOUT_is_fffffffffffffff7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_TRUNCATED_is_fffffffffffffff5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_UNSUPPORTED_is_fffffffffffffff9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ERR_WORKER_LOST_is_ffffffffffffffed' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_EXSCAN_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_FIXED_ORDER_is_100' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_FLOAT_INDEX_is_f' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_FLOAT_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_FORMAT_VERSION_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GATHERV_is_c' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GATHER_is_a' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GOT_IMMEDIATE_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GOT_NOTHING_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GOT_PUT_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GPU_MAX_DEPTH_is_10000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_GRAPH_DEPTH_is_2000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_HALF_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_HAS_IMMEDIATE_is_40' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_IDLE_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ID_BITS_is_18' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_ID_NONE_is_ffffff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INBOX_HEADER_is_80' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INQUIRIES_is_40' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT16_is_b' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT32_INDEX_is_11' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT32_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT64_INDEX_is_12' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT64_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_INT8_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_IOV_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LINK_AUTO_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LINK_RDMA_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LINK_SHM_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LINK_TCP_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LOGICAL_AND_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LOGICAL_OR_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_LOGICAL_XOR_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAILBOX_BITS_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAILBOX_USES_is_40' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAIL_DONE_is_1000000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAIL_RESULT_is_2000000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAXLOC_is_c' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_BLOB_is_2000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_BLOCKS_is_100000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_CALL_is_4000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_EXCHANGE_is_100000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_FRAME_HEAD_is_80' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_IOV_is_40' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_ITEMS_is_100000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_ITEM_is_2000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_PRIVATE_DATA_is_400' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_RECORD_is_4000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MAX_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MEMORY_GPU_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MEMORY_HOST_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MEMORY_PINNED_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MINLOC_is_b' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MIN_FRAME_DATA_is_4000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_MIN_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_NO_AGREEMENT_is_200' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_NO_WAIT_is_80' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OK_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_ATOMIC_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_CANCEL_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_CLAIM_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_FENCE_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_FLUSH_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_GET_LIST_is_c' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_GET_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_PROBE_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_PUT_IMM_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_PUT_LIST_is_b' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_PUT_SIGNAL_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_PUT_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_RECV_CLAIMED_is_a' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_RECV_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_SEND_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_SIGNAL_WAIT_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_OP_WATCH_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PATH_DIRECT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PATH_WORKER_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_ALONE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_ANY_is_ffffffff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_CLOSING_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_FORGOTTEN_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_GONE_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_NONE_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PEER_STRICT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PENDING_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PLUGIN_COLLECTIVE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PLUGIN_ENGINE_is_ff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PLUGIN_TRANSFER_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_PRODUCT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_QUIET_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_RECORD_LOOSE_is_8000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_RECORD_MAX_is_4100' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_REDUCE_SCATTERV_is_f' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_REDUCE_SCATTER_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_REDUCE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SCAN_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SCATTERV_is_d' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SCATTER_is_b' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SCRATCH_BYTES_is_80' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SIGNAL_ADD_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SLOT_BYTES_is_40' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_STREAM_DEPTH_is_400' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SUM_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SURVEY_COMMANDS_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_SYNC_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_TAG_EXACT_is_ffffffffffffffff' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_UINT16_is_c' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_UINT32_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_UINT64_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_UINT8_is_a' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WATCHING_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WINDOWS_is_1000' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WINDOW_NATIVE_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WINDOW_PROBES_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WORKER_ADAPTIVE_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WORKER_DEFAULT_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WORKER_INLINE_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WORKER_PROCESS_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='SW_WORKER_THREAD_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_allgather_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_allgatherv_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_allreduce_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_alltoall_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_alltoallv_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_append_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_array_cut_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_atomic_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_barrier_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_broadcast_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_call_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_cancel_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_accept_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_close_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_connect_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_exchange_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_listen_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_peer_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_channel_port_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_device_find_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_device_list_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_exchange_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_join_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_leave_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_peer_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_rank_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_share_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_domain_size_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_error_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_exscan_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_fail_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_fence_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_flush_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gather_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_get_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_get_list_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_check_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_create_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_destroy_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_device_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_map_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_stop_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_queue_unmap_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_gpu_select_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_heap_alloc_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_heap_free_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_heap_size_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_alloc_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_blob_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_blocked_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_check_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_commit_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_complete_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_contact_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_domain_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_expect_any_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_expose_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_fetch_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_free_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_locate_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_map_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_nudge_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_pointer_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_read_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_reserve_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_send_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_stream_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_host_write_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_inbox_init_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_inbox_take_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_listener_create_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_listener_destroy_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_listener_next_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_listener_port_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_accept_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_await_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_close_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_connect_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_create_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_dial_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_query_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_reject_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_peer_watch_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_poll_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_probe_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_put_imm_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_put_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_put_list_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_put_signal_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_arm_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_create_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_destroy_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_fd_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_submit_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_queue_wake_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_recv_claimed_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_recv_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_reduce_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_reduce_scatter_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_reduce_scatterv_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_address_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_alloc_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_destroy_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_export_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_import_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_register_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_region_revoke_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_scan_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_scatter_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_send_imm_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_send_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_service_close_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_service_group_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_service_open_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_service_query_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_signal_wait_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_status_name_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_stream_put_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_stream_put_signal_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_stream_signal_wait_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_survey_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_all_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_create_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_free_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_gather_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_gatherv_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_scatter_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_scatterv_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_shrink_in_SIDEWIRE_0_2' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_team_slice_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_version_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_wait_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_worker_create_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_worker_destroy_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_worker_plugin_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sw_worker_query_in_SIDEWIRE_0_1' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_activity_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_array_t' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_atomic_args_t' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_atomic_op_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_block_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_blocks_args_t' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_blocks_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_collective_args_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_collective_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_command_header_t' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_command_t' size='168' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_completion_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_connect_options_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_contact_t' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_device_info_t' size='248' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_domain_options_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_engine_args_t' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_extent_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_frame_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_gpu_info_t' size='136' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_gpu_queue_options_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_layout_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_link_kind_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_mailbox_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_memory_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_notices_t' size='1152' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_path_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_peer_desc_t' size='896' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_peer_event_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_peer_info_t' size='1336' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_peer_options_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_piece_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_placement_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_plugin_info_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_plugin_t' size='104' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_put_imm_args_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_put_signal_args_t' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_queue_options_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_recv_args_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_reduction_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_region_desc_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_region_info_t' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_region_options_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_remote_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_result_record_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_result_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_send_args_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_service_info_t' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_service_options_t' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_span_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_status_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_survey_command_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_survey_path_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_survey_peer_t' size='56' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_survey_queue_t' size='72' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_survey_worker_t' size='168' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_team_t' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_type_t' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_wait_args_t' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_window_t' size='32' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_worker_info_t' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_sw_worker_options_t' size='80' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='interface.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='1024' id='e3204322'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='128' id='ac1fa8c0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='192' id='6653bb13'>
      <subrange length='24' type-id='f0981eeb' id='fdd3342b'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='384' id='36d7f119'>
      <subrange length='48' type-id='f0981eeb' id='8f6d2a81'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='512' id='59daf3ef'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='640' id='aa5ff375'>
      <subrange length='80' type-id='f0981eeb' id='b4129fbd'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='768' id='53f428e8'>
      <subrange length='96' type-id='f0981eeb' id='1df62250'/>
    </array-type-def>
    <enum-decl name='sw_activity' id='14fb6f9e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_IDLE' value='0'/>
      <enumerator name='SW_WATCHING' value='1'/>
      <enumerator name='SW_BUSY' value='2'/>
    </enum-decl>
    <enum-decl name='sw_atomic_op' id='da800ab0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_ATOMIC_ADD' value='0'/>
      <enumerator name='SW_ATOMIC_SWAP' value='1'/>
      <enumerator name='SW_ATOMIC_CSWAP' value='2'/>
    </enum-decl>
    <enum-decl name='sw_collective' id='bae3ba2f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_BARRIER' value='0'/>
      <enumerator name='SW_BROADCAST' value='1'/>
      <enumerator name='SW_REDUCE' value='2'/>
      <enumerator name='SW_ALLREDUCE' value='3'/>
      <enumerator name='SW_REDUCE_SCATTER' value='4'/>
      <enumerator name='SW_ALLGATHER' value='5'/>
      <enumerator name='SW_ALLTOALL' value='6'/>
      <enumerator name='SW_ALLTOALLV' value='7'/>
      <enumerator name='SW_SCAN' value='8'/>
      <enumerator name='SW_EXSCAN' value='9'/>
      <enumerator name='SW_GATHER' value='10'/>
      <enumerator name='SW_SCATTER' value='11'/>
      <enumerator name='SW_GATHERV' value='12'/>
      <enumerator name='SW_SCATTERV' value='13'/>
      <enumerator name='SW_ALLGATHERV' value='14'/>
      <enumerator name='SW_REDUCE_SCATTERV' value='15'/>
    </enum-decl>
    <enum-decl name='sw_compare' id='638910de'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_CMP_GE' value='0'/>
      <enumerator name='SW_CMP_EQ' value='1'/>
      <enumerator name='SW_CMP_NE' value='2'/>
    </enum-decl>
    <enum-decl name='sw_link_kind' id='ff039256'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_LINK_AUTO' value='0'/>
      <enumerator name='SW_LINK_SHM' value='1'/>
      <enumerator name='SW_LINK_TCP' value='2'/>
      <enumerator name='SW_LINK_RDMA' value='3'/>
    </enum-decl>
    <enum-decl name='sw_memory' id='b37a7778'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_MEMORY_HOST' value='0'/>
      <enumerator name='SW_MEMORY_GPU' value='1'/>
      <enumerator name='SW_MEMORY_PINNED' value='2'/>
    </enum-decl>
    <enum-decl name='sw_path' id='88198cf8'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_PATH_WORKER' value='0'/>
      <enumerator name='SW_PATH_DIRECT' value='1'/>
    </enum-decl>
    <enum-decl name='sw_peer_event' id='e1c24088'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_PEER_CLOSING' value='0'/>
      <enumerator name='SW_PEER_GONE' value='1'/>
      <enumerator name='SW_PEER_ALONE' value='2'/>
      <enumerator name='SW_PEER_FORGOTTEN' value='3'/>
    </enum-decl>
    <enum-decl name='sw_placement' id='5d6d586e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_WORKER_DEFAULT' value='0'/>
      <enumerator name='SW_WORKER_PROCESS' value='1'/>
      <enumerator name='SW_WORKER_THREAD' value='2'/>
      <enumerator name='SW_WORKER_INLINE' value='3'/>
      <enumerator name='SW_WORKER_ADAPTIVE' value='4'/>
    </enum-decl>
    <enum-decl name='sw_reduction' id='6a33c690'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_SUM' value='0'/>
      <enumerator name='SW_PRODUCT' value='1'/>
      <enumerator name='SW_MIN' value='2'/>
      <enumerator name='SW_MAX' value='3'/>
      <enumerator name='SW_LOGICAL_AND' value='4'/>
      <enumerator name='SW_LOGICAL_OR' value='5'/>
      <enumerator name='SW_LOGICAL_XOR' value='6'/>
      <enumerator name='SW_BITWISE_AND' value='7'/>
      <enumerator name='SW_BITWISE_OR' value='8'/>
      <enumerator name='SW_BITWISE_XOR' value='9'/>
      <enumerator name='SW_AVERAGE' value='10'/>
      <enumerator name='SW_MINLOC' value='11'/>
      <enumerator name='SW_MAXLOC' value='12'/>
    </enum-decl>
    <enum-decl name='sw_status' id='5be754e9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_OK' value='0'/>
      <enumerator name='SW_PENDING' value='1'/>
      <enumerator name='SW_ERR_AGAIN' value='-1'/>
      <enumerator name='SW_ERR_INVALID' value='-2'/>
      <enumerator name='SW_ERR_NO_MEMORY' value='-3'/>
      <enumerator name='SW_ERR_LIMIT' value='-4'/>
      <enumerator name='SW_ERR_NOT_FOUND' value='-5'/>
      <enumerator name='SW_ERR_EXISTS' value='-6'/>
      <enumerator name='SW_ERR_UNSUPPORTED' value='-7'/>
      <enumerator name='SW_ERR_SYSTEM' value='-8'/>
      <enumerator name='SW_ERR_TIMEOUT' value='-9'/>
      <enumerator name='SW_ERR_CANCELED' value='-10'/>
      <enumerator name='SW_ERR_TRUNCATED' value='-11'/>
      <enumerator name='SW_ERR_RANGE' value='-12'/>
      <enumerator name='SW_ERR_ACCESS' value='-13'/>
      <enumerator name='SW_ERR_KEY' value='-14'/>
      <enumerator name='SW_ERR_PROTOCOL' value='-15'/>
      <enumerator name='SW_ERR_REFUSED' value='-16'/>
      <enumerator name='SW_ERR_CLOSED' value='-17'/>
      <enumerator name='SW_ERR_PEER_LOST' value='-18'/>
      <enumerator name='SW_ERR_WORKER_LOST' value='-19'/>
      <enumerator name='SW_ERR_SERVICE_LOST' value='-20'/>
      <enumerator name='SW_ERR_FORKED' value='-21'/>
      <enumerator name='SW_ERR_FULL' value='-22'/>
    </enum-decl>
    <enum-decl name='sw_type' id='f0a6cac7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SW_BYTE' value='0'/>
      <enumerator name='SW_INT32' value='1'/>
      <enumerator name='SW_UINT32' value='2'/>
      <enumerator name='SW_INT64' value='3'/>
      <enumerator name='SW_UINT64' value='4'/>
      <enumerator name='SW_FLOAT' value='5'/>
      <enumerator name='SW_DOUBLE' value='6'/>
      <enumerator name='SW_HALF' value='7'/>
      <enumerator name='SW_BFLOAT16' value='8'/>
      <enumerator name='SW_INT8' value='9'/>
      <enumerator name='SW_UINT8' value='10'/>
      <enumerator name='SW_INT16' value='11'/>
      <enumerator name='SW_UINT16' value='12'/>
      <enumerator name='SW_COMPLEX_FLOAT' value='13'/>
      <enumerator name='SW_COMPLEX_DOUBLE' value='14'/>
      <enumerator name='SW_FLOAT_INDEX' value='15'/>
      <enumerator name='SW_DOUBLE_INDEX' value='16'/>
      <enumerator name='SW_INT32_INDEX' value='17'/>
      <enumerator name='SW_INT64_INDEX' value='18'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='sw_array' size-in-bits='320' is-struct='yes' visibility='default' id='34050955'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='element_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_atomic_args' size-in-bits='320' is-struct='yes' visibility='default' id='86af1cdb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='target' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operand' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='compare' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='op' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_block' size-in-bits='256' is-struct='yes' visibility='default' id='754921a9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='local' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='remote' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_blocks' size-in-bits='256' is-struct='yes' visibility='default' id='7c204a2e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='send_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='send_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='recv_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='recv_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_blocks_args' size-in-bits='320' is-struct='yes' visibility='default' id='6ef21836'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='blocks' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='signal' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_collective_args' size-in-bits='512' is-struct='yes' visibility='default' id='39e652fc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='team' type-id='796e0581' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='send' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='recv' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='type' type-id='25814668' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reduction' type-id='94a44917' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='root' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='blocks' type-id='7e9d26e4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_command' size-in-bits='1344' is-struct='yes' visibility='default' id='939f3ef1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='op' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='args' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='args_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='contact' type-id='503fba77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='progress' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='scratch' type-id='b316cf0d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_command_header' size-in-bits='64' is-struct='yes' visibility='default' id='b71e6f13'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_completion' size-in-bits='512' is-struct='yes' visibility='default' id='752753e6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cookie' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='status' type-id='d57f163e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='tag' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='immediate' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_connect_options' size-in-bits='256' is-struct='yes' visibility='default' id='b56fb7b7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key_file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='retry_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_contact' size-in-bits='384' is-struct='yes' visibility='default' id='d1fbf664'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='state' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='status' type-id='d57f163e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_data' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='maps' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_dev_queue' size-in-bits='4096' is-struct='yes' visibility='default' id='d30579bf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='state' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='room' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='mapped' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flushed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='slots' type-id='ae3e8ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='released' type-id='713a56f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='notices' type-id='3f102544' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='mailboxes' type-id='ae3e8ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='uses' type-id='5d6479ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='capacity' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='depth' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reply_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='apart1' type-id='81c40843' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='head' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='apart2' type-id='f3136236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='next_mailbox' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='apart3' type-id='f3136236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3072'>
        <var-decl name='refreshing' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3136'>
        <var-decl name='next_look' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3200'>
        <var-decl name='apart4' type-id='af10b893' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_device_info' size-in-bits='1984' is-struct='yes' visibility='default' id='dff50c13'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='59daf3ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='interface' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='rdma' type-id='59daf3ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='pci' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='ipv4' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='ipv6' type-id='36d7f119' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='mac' type-id='0f562bd0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1904'>
        <var-decl name='up' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1912'>
        <var-decl name='loopback' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='speed_mbps' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1952'>
        <var-decl name='rdma_port' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1968'>
        <var-decl name='rdma_up' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_domain_options' size-in-bits='256' is-struct='yes' visibility='default' id='bb2a3479'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='allgather' type-id='fa499fda' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rank' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='ranks' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_engine_args' size-in-bits='64' is-struct='yes' visibility='default' id='77df38fa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='subject' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_extent' size-in-bits='128' is-struct='yes' visibility='default' id='5768e3f8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_frame' size-in-bits='256' is-struct='yes' visibility='default' id='5e014fa5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='head_length' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='head' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_gpu_info' size-in-bits='1088' is-struct='yes' visibility='default' id='da52b62f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pci' type-id='6653bb13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='name' type-id='53f428e8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_gpu_queue_options' size-in-bits='256' is-struct='yes' visibility='default' id='1c3b1fbb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='gpu' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='depth' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reply_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_layout' size-in-bits='256' is-struct='yes' visibility='default' id='496a44ae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='item_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stride' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='offsets' type-id='713a56f5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_mailbox' size-in-bits='512' is-struct='yes' visibility='default' id='0335a950'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='word' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reply_length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='result' type-id='6dad3c9d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='spare' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_notices' size-in-bits='9216' is-struct='yes' visibility='default' id='a5f31795'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stop' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='apart' type-id='f3136236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='asked' type-id='ed4ceada' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5120'>
        <var-decl name='gone' type-id='ed4ceada' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_peer_desc' size-in-bits='7168' is-struct='yes' visibility='default' id='d83e93e4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='8cba5f4f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_peer_info' size-in-bits='10688' is-struct='yes' visibility='default' id='8cfe8701'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='status' type-id='d57f163e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='link' type-id='b7cb5191' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='transport' type-id='59daf3ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='name' type-id='e3204322' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='address' type-id='aa5ff375' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='port' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='data_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='data' type-id='25518ee9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='10624'>
        <var-decl name='encrypted' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_peer_options' size-in-bits='192' is-struct='yes' visibility='default' id='eb6422a1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='toward' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_piece' size-in-bits='192' is-struct='yes' visibility='default' id='4ab16a72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ahead' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_plugin' size-in-bits='832' is-struct='yes' visibility='default' id='c33871db'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='version' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='open' type-id='03f8e344' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='close' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='command' type-id='da920b65' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cancel' type-id='5d4821db' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='frame' type-id='cea2967c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='poll' type-id='7c9929b5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='peer' type-id='2feb4eb3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='publish' type-id='0f847138' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='land' type-id='407bfd4c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='beat' type-id='76794904' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_plugin_info' size-in-bits='192' is-struct='yes' visibility='default' id='d40340b0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='version' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_put_imm_args' size-in-bits='256' is-struct='yes' visibility='default' id='408ba6f1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='target' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='e3d68a84' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_put_signal_args' size-in-bits='320' is-struct='yes' visibility='default' id='25907be2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='target' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='signal' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_queue_options' size-in-bits='128' is-struct='yes' visibility='default' id='e6383226'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='depth' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_recv_args' size-in-bits='192' is-struct='yes' visibility='default' id='63378854'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tag' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='from' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_region_desc' size-in-bits='512' is-struct='yes' visibility='default' id='1f435294'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='b4ced8f2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_region_info' size-in-bits='384' is-struct='yes' visibility='default' id='58c9f151'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='42132b62' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='access' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='memory' type-id='230c00d7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_region_options' size-in-bits='192' is-struct='yes' visibility='default' id='560bc7f1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='access' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='memory' type-id='230c00d7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_remote' size-in-bits='128' is-struct='yes' visibility='default' id='fc9d162e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_result' size-in-bits='256' is-struct='yes' visibility='default' id='76365041'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='immediate' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_result_record' size-in-bits='256' is-struct='yes' visibility='default' id='dab0ebaf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='status' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='immediate' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_send_args' size-in-bits='128' is-struct='yes' visibility='default' id='59cb301e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tag' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='immediate' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_service_info' size-in-bits='320' is-struct='yes' visibility='default' id='0194e9a0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pid' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_workers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='plugins' type-id='291fe347' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_service_options' size-in-bits='384' is-struct='yes' visibility='default' id='7cef9d82'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='plugin_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_workers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='key_file' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_span' size-in-bits='128' is-struct='yes' visibility='default' id='c32d7248'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_survey_command' size-in-bits='512' is-struct='yes' visibility='default' id='2490b480'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='operation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='peer_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='tagged' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='tag' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cookie' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='age_ms' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_survey_path' size-in-bits='192' is-struct='yes' visibility='default' id='44c23954'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_survey_peer' size-in-bits='448' is-struct='yes' visibility='default' id='dae6dc03'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='peer' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='status' type-id='d57f163e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='transport' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='received' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='encrypted' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_survey_queue' size-in-bits='576' is-struct='yes' visibility='default' id='e792af92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='gpu' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='depth' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='posted' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pending' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='unclaimed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='bytes_out' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='bytes_in' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='oldest' type-id='5c1a5589' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_survey_worker' size-in-bits='1344' is-struct='yes' visibility='default' id='0fa46319'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='state' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='group' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='placement' type-id='fb148de1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='pid' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='program_pid' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='program' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='host' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='program_host' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='service' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='idle_ms' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='received' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='errors' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='last_error' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='plugins' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='peers' type-id='eaa8c96c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='queues' type-id='4490daef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='paths' type-id='ca20f4e3' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_team' size-in-bits='128' is-struct='yes' visibility='default' id='b479dd21'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='first' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='stride' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ranks' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='channel' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_wait_args' size-in-bits='192' is-struct='yes' visibility='default' id='0863f523'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='from' type-id='9144a350' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='compare' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_window' size-in-bits='256' is-struct='yes' visibility='default' id='57526dc4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peer_rights' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_worker_info' size-in-bits='512' is-struct='yes' visibility='default' id='080820af'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='group' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pid' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='placement' type-id='fb148de1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='max_inflight' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='memory_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='memory_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sw_worker_options' size-in-bits='640' is-struct='yes' visibility='default' id='d203290f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='placement' type-id='fb148de1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='link' type-id='b7cb5191' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='service' type-id='abfe229e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='group' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cpus' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='env' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='plugins' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='max_inflight' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint16_t' type-id='f0981eec' id='253c2d2a'/>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='sw_activity_t' type-id='14fb6f9e' id='0f0aca71'/>
    <typedef-decl name='sw_allgather_fn' type-id='24966f97' id='fa499fda'/>
    <typedef-decl name='sw_array_t' type-id='34050955' id='b134fae3'/>
    <typedef-decl name='sw_atomic_args_t' type-id='86af1cdb' id='be7eb4a5'/>
    <typedef-decl name='sw_atomic_op_t' type-id='da800ab0' id='f452e1ff'/>
    <typedef-decl name='sw_block_t' type-id='754921a9' id='b9c26177'/>
    <typedef-decl name='sw_blocks_args_t' type-id='6ef21836' id='6d9b517c'/>
    <typedef-decl name='sw_blocks_t' type-id='7c204a2e' id='270d7536'/>
    <typedef-decl name='sw_channel_t' type-id='eca66b33' id='07a452c1'/>
    <typedef-decl name='sw_claim_t' type-id='9c313c2d' id='b1eb7516'/>
    <typedef-decl name='sw_collective_args_t' type-id='39e652fc' id='1b2b8f8a'/>
    <typedef-decl name='sw_collective_t' type-id='bae3ba2f' id='ef4cd508'/>
    <typedef-decl name='sw_command_header_t' type-id='b71e6f13' id='929e8053'/>
    <typedef-decl name='sw_command_t' type-id='939f3ef1' id='7b6b380b'/>
    <typedef-decl name='sw_compare_t' type-id='638910de' id='188bd369'/>
    <typedef-decl name='sw_completion_t' type-id='752753e6' id='18a04b46'/>
    <typedef-decl name='sw_connect_options_t' type-id='b56fb7b7' id='563f897d'/>
    <typedef-decl name='sw_contact_t' type-id='d1fbf664' id='779e95be'/>
    <typedef-decl name='sw_dev_queue_t' type-id='d30579bf' id='89d48735'/>
    <typedef-decl name='sw_device_info_t' type-id='dff50c13' id='56998c51'/>
    <typedef-decl name='sw_domain_options_t' type-id='bb2a3479' id='e40ade9d'/>
    <typedef-decl name='sw_domain_t' type-id='f3fcfee4' id='d66f8484'/>
    <typedef-decl name='sw_engine_args_t' type-id='77df38fa' id='afafa83c'/>
    <typedef-decl name='sw_extent_t' type-id='5768e3f8' id='a7b96378'/>
    <typedef-decl name='sw_frame_t' type-id='5e014fa5' id='4ffd3413'/>
    <typedef-decl name='sw_gpu_info_t' type-id='da52b62f' id='d3d3c5c3'/>
    <typedef-decl name='sw_gpu_queue_options_t' type-id='1c3b1fbb' id='d6658029'/>
    <typedef-decl name='sw_gpu_queue_t' type-id='9ea0de1a' id='34640098'/>
    <typedef-decl name='sw_host_t' type-id='c935218a' id='a4b4cfa6'/>
    <typedef-decl name='sw_layout_t' type-id='496a44ae' id='31897862'/>
    <typedef-decl name='sw_link_kind_t' type-id='ff039256' id='b7cb5191'/>
    <typedef-decl name='sw_listener_t' type-id='6ac62f40' id='825ba2e8'/>
    <typedef-decl name='sw_mailbox_t' type-id='0335a950' id='7ac62e6e'/>
    <typedef-decl name='sw_memory_t' type-id='b37a7778' id='230c00d7'/>
    <typedef-decl name='sw_notices_t' type-id='a5f31795' id='b90fe4f3'/>
    <typedef-decl name='sw_path_t' type-id='88198cf8' id='26006a6f'/>
    <typedef-decl name='sw_peer_desc_t' type-id='d83e93e4' id='05eb128e'/>
    <typedef-decl name='sw_peer_event_t' type-id='e1c24088' id='5ccf8757'/>
    <typedef-decl name='sw_peer_info_t' type-id='8cfe8701' id='418109e3'/>
    <typedef-decl name='sw_peer_options_t' type-id='eb6422a1' id='fb913051'/>
    <typedef-decl name='sw_peer_t' type-id='8f92235e' id='9144a350'/>
    <typedef-decl name='sw_piece_t' type-id='4ab16a72' id='80222280'/>
    <typedef-decl name='sw_placement_t' type-id='5d6d586e' id='fb148de1'/>
    <typedef-decl name='sw_plugin_info_t' type-id='d40340b0' id='504363fe'/>
    <typedef-decl name='sw_plugin_t' type-id='c33871db' id='d39da9f3'/>
    <typedef-decl name='sw_put_imm_args_t' type-id='408ba6f1' id='88968191'/>
    <typedef-decl name='sw_put_signal_args_t' type-id='25907be2' id='1627dba8'/>
    <typedef-decl name='sw_queue_options_t' type-id='e6383226' id='f8b44c50'/>
    <typedef-decl name='sw_queue_t' type-id='b0d71257' id='7f4d05e9'/>
    <typedef-decl name='sw_recv_args_t' type-id='63378854' id='8ba20ba6'/>
    <typedef-decl name='sw_reduction_t' type-id='6a33c690' id='94a44917'/>
    <typedef-decl name='sw_region_desc_t' type-id='1f435294' id='a9e9adb6'/>
    <typedef-decl name='sw_region_info_t' type-id='58c9f151' id='36f79abb'/>
    <typedef-decl name='sw_region_options_t' type-id='560bc7f1' id='e17a5dc9'/>
    <typedef-decl name='sw_region_t' type-id='4fdc298c' id='4459b078'/>
    <typedef-decl name='sw_remote_t' type-id='fc9d162e' id='42132b62'/>
    <typedef-decl name='sw_result_record_t' type-id='dab0ebaf' id='6dad3c9d'/>
    <typedef-decl name='sw_result_t' type-id='76365041' id='3e9993a1'/>
    <typedef-decl name='sw_send_args_t' type-id='59cb301e' id='e3d68a84'/>
    <typedef-decl name='sw_service_info_t' type-id='0194e9a0' id='804fb53c'/>
    <typedef-decl name='sw_service_options_t' type-id='7cef9d82' id='a9978c9c'/>
    <typedef-decl name='sw_service_t' type-id='99462a8b' id='8440c31d'/>
    <typedef-decl name='sw_span_t' type-id='c32d7248' id='89ac8614'/>
    <typedef-decl name='sw_status_t' type-id='5be754e9' id='d57f163e'/>
    <typedef-decl name='sw_survey_command_t' type-id='2490b480' id='53c2cc18'/>
    <typedef-decl name='sw_survey_fn' type-id='06a5d14a' id='3ff2d88e'/>
    <typedef-decl name='sw_survey_path_t' type-id='44c23954' id='f825a4c2'/>
    <typedef-decl name='sw_survey_peer_t' type-id='dae6dc03' id='584dbb11'/>
    <typedef-decl name='sw_survey_queue_t' type-id='e792af92' id='4f4b4e46'/>
    <typedef-decl name='sw_survey_worker_t' type-id='0fa46319' id='14d2273f'/>
    <typedef-decl name='sw_team_t' type-id='b479dd21' id='796e0581'/>
    <typedef-decl name='sw_type_t' type-id='f0a6cac7' id='25814668'/>
    <typedef-decl name='sw_wait_args_t' type-id='0863f523' id='12318371'/>
    <typedef-decl name='sw_window_t' type-id='57526dc4' id='d0a40ba8'/>
    <typedef-decl name='sw_worker_info_t' type-id='080820af' id='99837511'/>
    <typedef-decl name='sw_worker_options_t' type-id='d203290f' id='070a60e7'/>
    <typedef-decl name='sw_worker_t' type-id='9a8d1296' id='dfab6d42'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='896' id='af10b893'>
      <subrange length='14' type-id='f0981eeb' id='48882d96'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='960' id='f3136236'>
      <subrange length='15' type-id='f0981eeb' id='8484ba73'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='1024' id='b316cf0d'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='128' id='c1c22e6c'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='320' id='81c40843'>
      <subrange length='5' type-id='f0981eeb' id='53010e10'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='4096' id='ed4ceada'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='8192' id='25518ee9'>
      <subrange length='1024' type-id='f0981eeb' id='c60446f8'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='512' id='b4ced8f2'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='48' id='0f562bd0'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='7168' id='8cba5f4f'>
      <subrange length='896' type-id='f0981eeb' id='2cf8de44'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <pointer-type-def type-id='f8251bbc' size-in-bits='64' id='22705416'/>
    <pointer-type-def type-id='b47fbe20' size-in-bits='64' id='1834dda2'/>
    <pointer-type-def type-id='19040ae2' size-in-bits='64' id='407bfd4c'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='b19b2d8d' size-in-bits='64' id='ac2b1a29'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='b9c26177' const='yes' id='da0e3527'/>
    <pointer-type-def type-id='da0e3527' size-in-bits='64' id='515d8377'/>
    <qualified-type-def type-id='270d7536' const='yes' id='4e6b1c26'/>
    <pointer-type-def type-id='4e6b1c26' size-in-bits='64' id='7e9d26e4'/>
    <qualified-type-def type-id='07a452c1' const='yes' id='aefa8db1'/>
    <pointer-type-def type-id='aefa8db1' size-in-bits='64' id='0f6ceb01'/>
    <qualified-type-def type-id='563f897d' const='yes' id='8f5c158d'/>
    <pointer-type-def type-id='8f5c158d' size-in-bits='64' id='54f615e5'/>
    <qualified-type-def type-id='e40ade9d' const='yes' id='fff579ad'/>
    <pointer-type-def type-id='fff579ad' size-in-bits='64' id='766e4f85'/>
    <qualified-type-def type-id='d66f8484' const='yes' id='f2f4b294'/>
    <pointer-type-def type-id='f2f4b294' size-in-bits='64' id='3535611a'/>
    <qualified-type-def type-id='a7b96378' const='yes' id='57e5f228'/>
    <pointer-type-def type-id='57e5f228' size-in-bits='64' id='60fbf926'/>
    <qualified-type-def type-id='4ffd3413' const='yes' id='b25947e3'/>
    <pointer-type-def type-id='b25947e3' size-in-bits='64' id='8b8c016b'/>
    <qualified-type-def type-id='d6658029' const='yes' id='e21a5259'/>
    <pointer-type-def type-id='e21a5259' size-in-bits='64' id='626fcb09'/>
    <qualified-type-def type-id='34640098' const='yes' id='7a5050c8'/>
    <pointer-type-def type-id='7a5050c8' size-in-bits='64' id='6e6f53c6'/>
    <qualified-type-def type-id='825ba2e8' const='yes' id='b8c6ab18'/>
    <pointer-type-def type-id='b8c6ab18' size-in-bits='64' id='12bf7fb6'/>
    <qualified-type-def type-id='05eb128e' const='yes' id='e1f2053e'/>
    <pointer-type-def type-id='e1f2053e' size-in-bits='64' id='c3fdfe7c'/>
    <qualified-type-def type-id='fb913051' const='yes' id='9f5c4b61'/>
    <pointer-type-def type-id='9f5c4b61' size-in-bits='64' id='294a8711'/>
    <qualified-type-def type-id='80222280' const='yes' id='096703d0'/>
    <pointer-type-def type-id='096703d0' size-in-bits='64' id='c72b428e'/>
    <qualified-type-def type-id='504363fe' const='yes' id='9e8c398e'/>
    <pointer-type-def type-id='9e8c398e' size-in-bits='64' id='3abebd2c'/>
    <qualified-type-def type-id='3abebd2c' const='yes' id='90f177d7'/>
    <pointer-type-def type-id='90f177d7' size-in-bits='64' id='291fe347'/>
    <qualified-type-def type-id='f8b44c50' const='yes' id='210d9be0'/>
    <pointer-type-def type-id='210d9be0' size-in-bits='64' id='d26c3efe'/>
    <qualified-type-def type-id='7f4d05e9' const='yes' id='a7eb0679'/>
    <pointer-type-def type-id='a7eb0679' size-in-bits='64' id='a9faf4a9'/>
    <qualified-type-def type-id='a9e9adb6' const='yes' id='23997cc6'/>
    <pointer-type-def type-id='23997cc6' size-in-bits='64' id='f69fa784'/>
    <qualified-type-def type-id='e17a5dc9' const='yes' id='470068f9'/>
    <pointer-type-def type-id='470068f9' size-in-bits='64' id='98a50429'/>
    <qualified-type-def type-id='4459b078' const='yes' id='56195328'/>
    <pointer-type-def type-id='56195328' size-in-bits='64' id='8bddac26'/>
    <qualified-type-def type-id='3e9993a1' const='yes' id='f9dce131'/>
    <pointer-type-def type-id='f9dce131' size-in-bits='64' id='71b65d81'/>
    <qualified-type-def type-id='a9978c9c' const='yes' id='5b4cd6ac'/>
    <pointer-type-def type-id='5b4cd6ac' size-in-bits='64' id='3ff5b4f2'/>
    <qualified-type-def type-id='53c2cc18' const='yes' id='cb21f228'/>
    <pointer-type-def type-id='cb21f228' size-in-bits='64' id='c86ff926'/>
    <qualified-type-def type-id='c86ff926' const='yes' id='3f262dd9'/>
    <pointer-type-def type-id='3f262dd9' size-in-bits='64' id='5c1a5589'/>
    <qualified-type-def type-id='f825a4c2' const='yes' id='aa605f72'/>
    <pointer-type-def type-id='aa605f72' size-in-bits='64' id='8db61788'/>
    <qualified-type-def type-id='8db61788' const='yes' id='5c54915b'/>
    <pointer-type-def type-id='5c54915b' size-in-bits='64' id='ca20f4e3'/>
    <qualified-type-def type-id='584dbb11' const='yes' id='6dfcbbc1'/>
    <pointer-type-def type-id='6dfcbbc1' size-in-bits='64' id='0fdbd2f1'/>
    <qualified-type-def type-id='0fdbd2f1' const='yes' id='0382a44e'/>
    <pointer-type-def type-id='0382a44e' size-in-bits='64' id='eaa8c96c'/>
    <qualified-type-def type-id='4f4b4e46' const='yes' id='4e69d676'/>
    <pointer-type-def type-id='4e69d676' size-in-bits='64' id='cc9c72d4'/>
    <qualified-type-def type-id='cc9c72d4' const='yes' id='e2800a9f'/>
    <pointer-type-def type-id='e2800a9f' size-in-bits='64' id='4490daef'/>
    <qualified-type-def type-id='14d2273f' const='yes' id='57beaacf'/>
    <pointer-type-def type-id='57beaacf' size-in-bits='64' id='0627067f'/>
    <qualified-type-def type-id='070a60e7' const='yes' id='71d18ad7'/>
    <pointer-type-def type-id='71d18ad7' size-in-bits='64' id='29ddcc47'/>
    <qualified-type-def type-id='8f92235e' const='yes' id='b9930aae'/>
    <pointer-type-def type-id='b9930aae' size-in-bits='64' id='a6798dcc'/>
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d'/>
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5'/>
    <pointer-type-def type-id='dfc64d2b' size-in-bits='64' id='bb899e97'/>
    <pointer-type-def type-id='ce1aacf3' size-in-bits='64' id='24966f97'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='b134fae3' size-in-bits='64' id='5508c104'/>
    <pointer-type-def type-id='07a452c1' size-in-bits='64' id='f5fa4da6'/>
    <pointer-type-def type-id='f5fa4da6' size-in-bits='64' id='c5081364'/>
    <pointer-type-def type-id='b1eb7516' size-in-bits='64' id='83ac43f7'/>
    <pointer-type-def type-id='7b6b380b' size-in-bits='64' id='4da9a468'/>
    <pointer-type-def type-id='18a04b46' size-in-bits='64' id='d232b3dd'/>
    <pointer-type-def type-id='779e95be' size-in-bits='64' id='503fba77'/>
    <pointer-type-def type-id='503fba77' size-in-bits='64' id='b1526067'/>
    <pointer-type-def type-id='89d48735' size-in-bits='64' id='03435e4a'/>
    <pointer-type-def type-id='845e71e6' size-in-bits='64' id='27529e40'/>
    <pointer-type-def type-id='56998c51' size-in-bits='64' id='1987d236'/>
    <pointer-type-def type-id='d66f8484' size-in-bits='64' id='899dcf87'/>
    <pointer-type-def type-id='899dcf87' size-in-bits='64' id='506ded57'/>
    <pointer-type-def type-id='d3d3c5c3' size-in-bits='64' id='ad2144ba'/>
    <pointer-type-def type-id='34640098' size-in-bits='64' id='b4e97669'/>
    <pointer-type-def type-id='b4e97669' size-in-bits='64' id='0e852b79'/>
    <pointer-type-def type-id='a4b4cfa6' size-in-bits='64' id='db7be239'/>
    <pointer-type-def type-id='825ba2e8' size-in-bits='64' id='62857dfb'/>
    <pointer-type-def type-id='62857dfb' size-in-bits='64' id='e9251003'/>
    <pointer-type-def type-id='b90fe4f3' size-in-bits='64' id='3f102544'/>
    <pointer-type-def type-id='26006a6f' size-in-bits='64' id='e7fe000a'/>
    <pointer-type-def type-id='05eb128e' size-in-bits='64' id='7ed25267'/>
    <pointer-type-def type-id='418109e3' size-in-bits='64' id='afbf1118'/>
    <pointer-type-def type-id='9144a350' size-in-bits='64' id='7c4d7e6f'/>
    <pointer-type-def type-id='80222280' size-in-bits='64' id='9235b1f1'/>
    <pointer-type-def type-id='7f4d05e9' size-in-bits='64' id='7b243d22'/>
    <pointer-type-def type-id='7b243d22' size-in-bits='64' id='e20c1398'/>
    <pointer-type-def type-id='a9e9adb6' size-in-bits='64' id='3f400027'/>
    <pointer-type-def type-id='36f79abb' size-in-bits='64' id='1a34c5d8'/>
    <pointer-type-def type-id='4459b078' size-in-bits='64' id='2cc13d2f'/>
    <pointer-type-def type-id='2cc13d2f' size-in-bits='64' id='79330edf'/>
    <pointer-type-def type-id='42132b62' size-in-bits='64' id='030fc075'/>
    <pointer-type-def type-id='804fb53c' size-in-bits='64' id='8459df7b'/>
    <pointer-type-def type-id='8440c31d' size-in-bits='64' id='abfe229e'/>
    <pointer-type-def type-id='abfe229e' size-in-bits='64' id='7510a15c'/>
    <pointer-type-def type-id='796e0581' size-in-bits='64' id='6855d2f8'/>
    <pointer-type-def type-id='99837511' size-in-bits='64' id='25a3b60a'/>
    <pointer-type-def type-id='dfab6d42' size-in-bits='64' id='dbe92a4d'/>
    <pointer-type-def type-id='dbe92a4d' size-in-bits='64' id='970dc025'/>
    <pointer-type-def type-id='2ea97d28' size-in-bits='64' id='caa804f2'/>
    <pointer-type-def type-id='1a91eb41' size-in-bits='64' id='7c9929b5'/>
    <pointer-type-def type-id='6e0c7829' size-in-bits='64' id='0733e0d5'/>
    <pointer-type-def type-id='f98c424a' size-in-bits='64' id='03555b34'/>
    <pointer-type-def type-id='b88b1ac8' size-in-bits='64' id='8fa81472'/>
    <pointer-type-def type-id='d6f51f0e' size-in-bits='64' id='31cf1918'/>
    <pointer-type-def type-id='5ec0b68a' size-in-bits='64' id='c88a9cfc'/>
    <pointer-type-def type-id='ee5281d0' size-in-bits='64' id='1ddd71f2'/>
    <pointer-type-def type-id='203dd445' size-in-bits='64' id='afcb9af1'/>
    <pointer-type-def type-id='8f2d9a8a' size-in-bits='64' id='3de1cd14'/>
    <pointer-type-def type-id='4a9e2ac6' size-in-bits='64' id='ae55ee88'/>
    <pointer-type-def type-id='7e6f8fbe' size-in-bits='64' id='2afd4f10'/>
    <pointer-type-def type-id='15838243' size-in-bits='64' id='d44ea3b7'/>
    <pointer-type-def type-id='83a18197' size-in-bits='64' id='34e035fb'/>
    <pointer-type-def type-id='bb003961' size-in-bits='64' id='0cfc096d'/>
    <pointer-type-def type-id='a1bd175d' size-in-bits='64' id='3e2efdc1'/>
    <pointer-type-def type-id='022cfef5' size-in-bits='64' id='a65efbe9'/>
    <pointer-type-def type-id='591e8f03' size-in-bits='64' id='76c605e7'/>
    <pointer-type-def type-id='9222ee1b' size-in-bits='64' id='3fa84317'/>
    <pointer-type-def type-id='93e0d4a2' size-in-bits='64' id='e040942c'/>
    <pointer-type-def type-id='b90c27ee' size-in-bits='64' id='b88c7540'/>
    <pointer-type-def type-id='7d80a1e0' size-in-bits='64' id='1fc7337a'/>
    <pointer-type-def type-id='7f7e9f50' size-in-bits='64' id='3c9e60d2'/>
    <pointer-type-def type-id='d7c6829e' size-in-bits='64' id='033abff8'/>
    <pointer-type-def type-id='e7a0293f' size-in-bits='64' id='2d821753'/>
    <pointer-type-def type-id='9b91a217' size-in-bits='64' id='5cb0ed2b'/>
    <pointer-type-def type-id='77ca97f4' size-in-bits='64' id='057c5e1e'/>
    <pointer-type-def type-id='f9159260' size-in-bits='64' id='f62e0b92'/>
    <pointer-type-def type-id='f3d64c79' size-in-bits='64' id='f7cae2ad'/>
    <pointer-type-def type-id='41d81620' size-in-bits='64' id='45623fa2'/>
    <pointer-type-def type-id='e849526c' size-in-bits='64' id='105d59a6'/>
    <pointer-type-def type-id='33c9db62' size-in-bits='64' id='3e98bccc'/>
    <pointer-type-def type-id='ea922192' size-in-bits='64' id='7aa785c4'/>
    <pointer-type-def type-id='dcc782aa' size-in-bits='64' id='03f8e344'/>
    <pointer-type-def type-id='28783681' size-in-bits='64' id='805ae69d'/>
    <pointer-type-def type-id='95fd7532' size-in-bits='64' id='f977f4e4'/>
    <pointer-type-def type-id='3aa5e351' size-in-bits='64' id='e566339d'/>
    <pointer-type-def type-id='f20b15db' size-in-bits='64' id='860162bf'/>
    <pointer-type-def type-id='c7b1f53d' size-in-bits='64' id='3a1a3ae9'/>
    <pointer-type-def type-id='dd19a324' size-in-bits='64' id='f32c0846'/>
    <pointer-type-def type-id='2b98dc98' size-in-bits='64' id='445e83aa'/>
    <pointer-type-def type-id='074edbcb' size-in-bits='64' id='3607f3af'/>
    <pointer-type-def type-id='c183a9d9' size-in-bits='64' id='431952cd'/>
    <pointer-type-def type-id='7bfdd71b' size-in-bits='64' id='00dde16f'/>
    <pointer-type-def type-id='1b654774' size-in-bits='64' id='2fa7be4e'/>
    <pointer-type-def type-id='926e79ac' size-in-bits='64' id='4ffaa096'/>
    <pointer-type-def type-id='e4ae8803' size-in-bits='64' id='581f026f'/>
    <pointer-type-def type-id='d2883e35' size-in-bits='64' id='2c01c8d1'/>
    <pointer-type-def type-id='17e8597f' size-in-bits='64' id='4c89b0f3'/>
    <pointer-type-def type-id='d2883e36' size-in-bits='64' id='2c01c8d2'/>
    <pointer-type-def type-id='f66b04ef' size-in-bits='64' id='95acfd6b'/>
    <pointer-type-def type-id='3756b5ab' size-in-bits='64' id='033db577'/>
    <pointer-type-def type-id='5c37ddc2' size-in-bits='64' id='0b915efc'/>
    <pointer-type-def type-id='13f70953' size-in-bits='64' id='8afac477'/>
    <pointer-type-def type-id='73eb2755' size-in-bits='64' id='8dd077e9'/>
    <pointer-type-def type-id='05c3df4e' size-in-bits='64' id='39b4fc50'/>
    <pointer-type-def type-id='58bc5bc3' size-in-bits='64' id='baf2aa67'/>
    <pointer-type-def type-id='67621de0' size-in-bits='64' id='ad1aa1da'/>
    <pointer-type-def type-id='ac1360f8' size-in-bits='64' id='3b238702'/>
    <pointer-type-def type-id='6a1e85f8' size-in-bits='64' id='eb696b9a'/>
    <pointer-type-def type-id='a609991e' size-in-bits='64' id='ab266db8'/>
    <pointer-type-def type-id='2bed7979' size-in-bits='64' id='746cbb4d'/>
    <pointer-type-def type-id='778f85b3' size-in-bits='64' id='58c33697'/>
    <pointer-type-def type-id='99f3b543' size-in-bits='64' id='eb03859f'/>
    <pointer-type-def type-id='ddf24a69' size-in-bits='64' id='9cb9c3f5'/>
    <pointer-type-def type-id='199a5942' size-in-bits='64' id='c7c81eac'/>
    <pointer-type-def type-id='788c26bf' size-in-bits='64' id='36be6e53'/>
    <pointer-type-def type-id='a18334fc' size-in-bits='64' id='388eff36'/>
    <pointer-type-def type-id='5060c2d5' size-in-bits='64' id='d14c96e9'/>
    <pointer-type-def type-id='7c07a8c5' size-in-bits='64' id='9fba1be9'/>
    <pointer-type-def type-id='77983d3d' size-in-bits='64' id='af85d131'/>
    <pointer-type-def type-id='7eab07c2' size-in-bits='64' id='06cc30bc'/>
    <pointer-type-def type-id='43721914' size-in-bits='64' id='07b472de'/>
    <pointer-type-def type-id='0a59f8b0' size-in-bits='64' id='21dc04d2'/>
    <pointer-type-def type-id='ae5050ee' size-in-bits='64' id='78732e90'/>
    <pointer-type-def type-id='7ad60515' size-in-bits='64' id='c26ff021'/>
    <pointer-type-def type-id='4984b180' size-in-bits='64' id='8fbfffda'/>
    <pointer-type-def type-id='5b685a12' size-in-bits='64' id='f01aec8c'/>
    <pointer-type-def type-id='ce492249' size-in-bits='64' id='5364b85d'/>
    <pointer-type-def type-id='5646ab61' size-in-bits='64' id='8e4faa85'/>
    <pointer-type-def type-id='e46e0762' size-in-bits='64' id='9e6377fc'/>
    <pointer-type-def type-id='b5166a2a' size-in-bits='64' id='05b9c1c4'/>
    <pointer-type-def type-id='ab6cc39a' size-in-bits='64' id='3fbd510c'/>
    <pointer-type-def type-id='16656597' size-in-bits='64' id='aa2c42cb'/>
    <pointer-type-def type-id='486db9cd' size-in-bits='64' id='bc0f2cf9'/>
    <pointer-type-def type-id='c8948968' size-in-bits='64' id='06a5d14a'/>
    <pointer-type-def type-id='e2cc7799' size-in-bits='64' id='da920b65'/>
    <pointer-type-def type-id='e90d9c82' size-in-bits='64' id='cea2967c'/>
    <pointer-type-def type-id='7021a6d7' size-in-bits='64' id='2feb4eb3'/>
    <pointer-type-def type-id='b2c8aa14' size-in-bits='64' id='bfad7f26'/>
    <pointer-type-def type-id='b98e3bd2' size-in-bits='64' id='71e3045c'/>
    <pointer-type-def type-id='af0ce076' size-in-bits='64' id='0f847138'/>
    <pointer-type-def type-id='487187b1' size-in-bits='64' id='7bc87b7d'/>
    <pointer-type-def type-id='c6f0ee26' size-in-bits='64' id='a9d45d28'/>
    <pointer-type-def type-id='b015a05a' size-in-bits='64' id='2ebccd2c'/>
    <pointer-type-def type-id='2e486a13' size-in-bits='64' id='e5e948b7'/>
    <pointer-type-def type-id='8b3a7a83' size-in-bits='64' id='d0e246ff'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6'/>
    <pointer-type-def type-id='34f7f3db' size-in-bits='64' id='3367d22f'/>
    <pointer-type-def type-id='409dbedb' size-in-bits='64' id='90c98a57'/>
    <pointer-type-def type-id='9ef09144' size-in-bits='64' id='f6fcbb06'/>
    <pointer-type-def type-id='15da557a' size-in-bits='64' id='d39f3724'/>
    <pointer-type-def type-id='1ff96538' size-in-bits='64' id='0569f3ba'/>
    <pointer-type-def type-id='14462d2a' size-in-bits='64' id='168be2c4'/>
    <pointer-type-def type-id='dc33bb49' size-in-bits='64' id='133ccb15'/>
    <pointer-type-def type-id='5dbd4aae' size-in-bits='64' id='b589a630'/>
    <pointer-type-def type-id='fb22be28' size-in-bits='64' id='5a5c8ef2'/>
    <pointer-type-def type-id='407f7c9b' size-in-bits='64' id='da8f190f'/>
    <pointer-type-def type-id='755003c0' size-in-bits='64' id='1aa12d02'/>
    <pointer-type-def type-id='9e8d0497' size-in-bits='64' id='1f9701cb'/>
    <pointer-type-def type-id='06603066' size-in-bits='64' id='aa8c8020'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='2de72bef' size-in-bits='64' id='5d4821db'/>
    <pointer-type-def type-id='609191f2' size-in-bits='64' id='76794904'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='492124b3' size-in-bits='64' id='8b8ef55f'/>
    <pointer-type-def type-id='5a8ff02a' size-in-bits='64' id='f689de3c'/>
    <pointer-type-def type-id='ebc361a0' size-in-bits='64' id='1ff6e142'/>
    <pointer-type-def type-id='71a5cafe' size-in-bits='64' id='cb0a4748'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='sw_channel' is-struct='yes' visibility='default' is-declaration-only='yes' id='eca66b33'/>
    <class-decl name='sw_domain' is-struct='yes' visibility='default' is-declaration-only='yes' id='f3fcfee4'/>
    <class-decl name='sw_gpu_queue' is-struct='yes' visibility='default' is-declaration-only='yes' id='9ea0de1a'/>
    <class-decl name='sw_host' is-struct='yes' visibility='default' is-declaration-only='yes' id='c935218a'/>
    <class-decl name='sw_listener' is-struct='yes' visibility='default' is-declaration-only='yes' id='6ac62f40'/>
    <class-decl name='sw_queue' is-struct='yes' visibility='default' is-declaration-only='yes' id='b0d71257'/>
    <class-decl name='sw_region' is-struct='yes' visibility='default' is-declaration-only='yes' id='4fdc298c'/>
    <class-decl name='sw_service' is-struct='yes' visibility='default' is-declaration-only='yes' id='99462a8b'/>
    <class-decl name='sw_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='9a8d1296'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='sw_allgather_in_SIDEWIRE_0_1' type-id='58c33697' mangled-name='sw_allgather_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_allgather_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_allgatherv_in_SIDEWIRE_0_2' type-id='ad1aa1da' mangled-name='sw_allgatherv_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_allgatherv_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_allreduce_in_SIDEWIRE_0_1' type-id='ab266db8' mangled-name='sw_allreduce_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_allreduce_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_alltoall_in_SIDEWIRE_0_1' type-id='58c33697' mangled-name='sw_alltoall_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_alltoall_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_alltoallv_in_SIDEWIRE_0_1' type-id='39b4fc50' mangled-name='sw_alltoallv_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_alltoallv_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_append_in_SIDEWIRE_0_1' type-id='4ffaa096' mangled-name='sw_append_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_append_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_array_cut_in_SIDEWIRE_0_1' type-id='1ddd71f2' mangled-name='sw_array_cut_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_array_cut_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_atomic_in_SIDEWIRE_0_1' type-id='3607f3af' mangled-name='sw_atomic_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_atomic_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_barrier_in_SIDEWIRE_0_1' type-id='8afac477' mangled-name='sw_barrier_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_barrier_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_broadcast_in_SIDEWIRE_0_1' type-id='8dd077e9' mangled-name='sw_broadcast_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_broadcast_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_call_in_SIDEWIRE_0_1' type-id='581f026f' mangled-name='sw_call_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_call_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_cancel_in_SIDEWIRE_0_1' type-id='eb03859f' mangled-name='sw_cancel_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_cancel_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_accept_in_SIDEWIRE_0_1' type-id='2afd4f10' mangled-name='sw_channel_accept_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_accept_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_close_in_SIDEWIRE_0_1' type-id='3367d22f' mangled-name='sw_channel_close_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_close_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_connect_in_SIDEWIRE_0_1' type-id='31cf1918' mangled-name='sw_channel_connect_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_connect_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_exchange_in_SIDEWIRE_0_1' type-id='34e035fb' mangled-name='sw_channel_exchange_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_exchange_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_listen_in_SIDEWIRE_0_1' type-id='31cf1918' mangled-name='sw_channel_listen_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_listen_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_peer_in_SIDEWIRE_0_1' type-id='d44ea3b7' mangled-name='sw_channel_peer_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_peer_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_channel_port_in_SIDEWIRE_0_1' type-id='2ebccd2c' mangled-name='sw_channel_port_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_channel_port_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_device_find_in_SIDEWIRE_0_1' type-id='03555b34' mangled-name='sw_device_find_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_device_find_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_device_list_in_SIDEWIRE_0_1' type-id='76c605e7' mangled-name='sw_device_list_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_device_list_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_exchange_in_SIDEWIRE_0_1' type-id='1fc7337a' mangled-name='sw_domain_exchange_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_exchange_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_join_in_SIDEWIRE_0_1' type-id='06cc30bc' mangled-name='sw_domain_join_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_join_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_leave_in_SIDEWIRE_0_1' type-id='0569f3ba' mangled-name='sw_domain_leave_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_leave_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_peer_in_SIDEWIRE_0_1' type-id='0733e0d5' mangled-name='sw_domain_peer_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_peer_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_rank_in_SIDEWIRE_0_1' type-id='d0e246ff' mangled-name='sw_domain_rank_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_rank_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_share_in_SIDEWIRE_0_1' type-id='3fa84317' mangled-name='sw_domain_share_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_share_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_domain_size_in_SIDEWIRE_0_1' type-id='d0e246ff' mangled-name='sw_domain_size_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_domain_size_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_error_in_SIDEWIRE_0_1' type-id='e5f872ed' mangled-name='sw_error_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_error_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_exscan_in_SIDEWIRE_0_2' type-id='ab266db8' mangled-name='sw_exscan_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_exscan_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_fail_in_SIDEWIRE_0_1' type-id='aa2c42cb' mangled-name='sw_fail_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_fail_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_fence_in_SIDEWIRE_0_1' type-id='9cb9c3f5' mangled-name='sw_fence_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_fence_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_flush_in_SIDEWIRE_0_1' type-id='9cb9c3f5' mangled-name='sw_flush_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_flush_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gather_in_SIDEWIRE_0_1' type-id='431952cd' mangled-name='sw_gather_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gather_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_get_in_SIDEWIRE_0_1' type-id='4ffaa096' mangled-name='sw_get_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_get_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_get_list_in_SIDEWIRE_0_2' type-id='f32c0846' mangled-name='sw_get_list_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_get_list_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_gpu_queue_check_in_SIDEWIRE_0_1' type-id='3c9e60d2' mangled-name='sw_gpu_queue_check_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_check_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_create_in_SIDEWIRE_0_1' type-id='07b472de' mangled-name='sw_gpu_queue_create_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_create_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_destroy_in_SIDEWIRE_0_1' type-id='168be2c4' mangled-name='sw_gpu_queue_destroy_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_destroy_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_device_in_SIDEWIRE_0_1' type-id='27529e40' mangled-name='sw_gpu_queue_device_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_device_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_map_in_SIDEWIRE_0_1' type-id='033abff8' mangled-name='sw_gpu_queue_map_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_map_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_stop_in_SIDEWIRE_0_1' type-id='168be2c4' mangled-name='sw_gpu_queue_stop_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_stop_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_queue_unmap_in_SIDEWIRE_0_1' type-id='133ccb15' mangled-name='sw_gpu_queue_unmap_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_queue_unmap_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_gpu_select_in_SIDEWIRE_0_1' type-id='8fa81472' mangled-name='sw_gpu_select_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_gpu_select_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_heap_alloc_in_SIDEWIRE_0_2' type-id='3fbd510c' mangled-name='sw_heap_alloc_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_heap_alloc_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_heap_free_in_SIDEWIRE_0_2' type-id='b7f9d8e6' mangled-name='sw_heap_free_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_heap_free_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_heap_size_in_SIDEWIRE_0_2' type-id='caa804f2' mangled-name='sw_heap_size_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_heap_size_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_host_alloc_in_SIDEWIRE_0_1' type-id='1ff6e142' mangled-name='sw_host_alloc_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_alloc_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_blob_in_SIDEWIRE_0_1' type-id='3e98bccc' mangled-name='sw_host_blob_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_blob_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_blocked_in_SIDEWIRE_0_1' type-id='22705416' mangled-name='sw_host_blocked_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_blocked_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_check_in_SIDEWIRE_0_1' type-id='7aa785c4' mangled-name='sw_host_check_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_check_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_commit_in_SIDEWIRE_0_1' type-id='f6fcbb06' mangled-name='sw_host_commit_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_commit_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_complete_in_SIDEWIRE_0_1' type-id='90c98a57' mangled-name='sw_host_complete_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_complete_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_contact_in_SIDEWIRE_0_1' type-id='45623fa2' mangled-name='sw_host_contact_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_contact_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_domain_in_SIDEWIRE_0_1' type-id='105d59a6' mangled-name='sw_host_domain_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_domain_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_expect_any_in_SIDEWIRE_0_1' type-id='f62e0b92' mangled-name='sw_host_expect_any_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_expect_any_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_expose_in_SIDEWIRE_0_1' type-id='1834dda2' mangled-name='sw_host_expose_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_expose_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_fetch_in_SIDEWIRE_0_1' type-id='3e2efdc1' mangled-name='sw_host_fetch_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_fetch_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_free_in_SIDEWIRE_0_1' type-id='b589a630' mangled-name='sw_host_free_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_free_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_locate_in_SIDEWIRE_0_1' type-id='1834dda2' mangled-name='sw_host_locate_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_locate_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_map_in_SIDEWIRE_0_1' type-id='0cfc096d' mangled-name='sw_host_map_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_map_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_nudge_in_SIDEWIRE_0_1' type-id='f6fcbb06' mangled-name='sw_host_nudge_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_nudge_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_pointer_in_SIDEWIRE_0_1' type-id='cb0a4748' mangled-name='sw_host_pointer_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_pointer_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_read_in_SIDEWIRE_0_1' type-id='f7cae2ad' mangled-name='sw_host_read_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_read_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_reserve_in_SIDEWIRE_0_1' type-id='f689de3c' mangled-name='sw_host_reserve_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_reserve_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_send_in_SIDEWIRE_0_1' type-id='d39f3724' mangled-name='sw_host_send_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_send_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_stream_in_SIDEWIRE_0_1' type-id='a65efbe9' mangled-name='sw_host_stream_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_stream_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_host_write_in_SIDEWIRE_0_1' type-id='f7cae2ad' mangled-name='sw_host_write_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_host_write_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_inbox_init_in_SIDEWIRE_0_1' type-id='bfad7f26' mangled-name='sw_inbox_init_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_inbox_init_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_inbox_take_in_SIDEWIRE_0_1' type-id='71e3045c' mangled-name='sw_inbox_take_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_inbox_take_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_listener_create_in_SIDEWIRE_0_1' type-id='d14c96e9' mangled-name='sw_listener_create_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_listener_create_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_listener_destroy_in_SIDEWIRE_0_1' type-id='5a5c8ef2' mangled-name='sw_listener_destroy_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_listener_destroy_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_listener_next_in_SIDEWIRE_0_1' type-id='860162bf' mangled-name='sw_listener_next_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_listener_next_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_listener_port_in_SIDEWIRE_0_1' type-id='e5e948b7' mangled-name='sw_listener_port_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_listener_port_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_accept_in_SIDEWIRE_0_1' type-id='9e6377fc' mangled-name='sw_peer_accept_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_accept_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_await_in_SIDEWIRE_0_1' type-id='033db577' mangled-name='sw_peer_await_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_await_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_close_in_SIDEWIRE_0_1' type-id='f01aec8c' mangled-name='sw_peer_close_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_close_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_connect_in_SIDEWIRE_0_1' type-id='5364b85d' mangled-name='sw_peer_connect_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_connect_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_create_in_SIDEWIRE_0_1' type-id='21dc04d2' mangled-name='sw_peer_create_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_create_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_dial_in_SIDEWIRE_0_1' type-id='9fba1be9' mangled-name='sw_peer_dial_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_dial_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_query_in_SIDEWIRE_0_1' type-id='8e4faa85' mangled-name='sw_peer_query_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_query_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_reject_in_SIDEWIRE_0_1' type-id='9e6377fc' mangled-name='sw_peer_reject_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_reject_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_peer_watch_in_SIDEWIRE_0_1' type-id='033db577' mangled-name='sw_peer_watch_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_peer_watch_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_poll_in_SIDEWIRE_0_1' type-id='e566339d' mangled-name='sw_poll_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_poll_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_probe_in_SIDEWIRE_0_2' type-id='4c89b0f3' mangled-name='sw_probe_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_probe_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_put_in_SIDEWIRE_0_1' type-id='4ffaa096' mangled-name='sw_put_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_put_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_put_imm_in_SIDEWIRE_0_1' type-id='2fa7be4e' mangled-name='sw_put_imm_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_put_imm_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_put_list_in_SIDEWIRE_0_2' type-id='f32c0846' mangled-name='sw_put_list_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_put_list_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_put_signal_in_SIDEWIRE_0_1' type-id='00dde16f' mangled-name='sw_put_signal_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_put_signal_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_queue_arm_in_SIDEWIRE_0_1' type-id='805ae69d' mangled-name='sw_queue_arm_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_queue_arm_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_queue_create_in_SIDEWIRE_0_1' type-id='78732e90' mangled-name='sw_queue_create_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_queue_create_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_queue_destroy_in_SIDEWIRE_0_1' type-id='da8f190f' mangled-name='sw_queue_destroy_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_queue_destroy_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_queue_fd_in_SIDEWIRE_0_1' type-id='bb899e97' mangled-name='sw_queue_fd_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_queue_fd_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_queue_submit_in_SIDEWIRE_0_2' type-id='da8f190f' mangled-name='sw_queue_submit_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_queue_submit_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_queue_wake_in_SIDEWIRE_0_2' type-id='da8f190f' mangled-name='sw_queue_wake_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_queue_wake_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_recv_in_SIDEWIRE_0_1' type-id='2c01c8d2' mangled-name='sw_recv_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_recv_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_recv_claimed_in_SIDEWIRE_0_2' type-id='3a1a3ae9' mangled-name='sw_recv_claimed_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_recv_claimed_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_reduce_in_SIDEWIRE_0_1' type-id='eb696b9a' mangled-name='sw_reduce_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_reduce_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_reduce_scatter_in_SIDEWIRE_0_1' type-id='ab266db8' mangled-name='sw_reduce_scatter_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_reduce_scatter_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_reduce_scatterv_in_SIDEWIRE_0_2' type-id='baf2aa67' mangled-name='sw_reduce_scatterv_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_reduce_scatterv_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_region_address_in_SIDEWIRE_0_1' type-id='8b8ef55f' mangled-name='sw_region_address_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_address_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_alloc_in_SIDEWIRE_0_1' type-id='8fbfffda' mangled-name='sw_region_alloc_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_alloc_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_destroy_in_SIDEWIRE_0_1' type-id='1aa12d02' mangled-name='sw_region_destroy_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_destroy_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_export_in_SIDEWIRE_0_1' type-id='afcb9af1' mangled-name='sw_region_export_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_export_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_import_in_SIDEWIRE_0_1' type-id='c88a9cfc' mangled-name='sw_region_import_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_import_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_register_in_SIDEWIRE_0_1' type-id='05b9c1c4' mangled-name='sw_region_register_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_register_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_region_revoke_in_SIDEWIRE_0_1' type-id='c7c81eac' mangled-name='sw_region_revoke_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_region_revoke_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_scan_in_SIDEWIRE_0_2' type-id='ab266db8' mangled-name='sw_scan_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_scan_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_scatter_in_SIDEWIRE_0_1' type-id='431952cd' mangled-name='sw_scatter_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_scatter_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_send_in_SIDEWIRE_0_1' type-id='95acfd6b' mangled-name='sw_send_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_send_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_send_imm_in_SIDEWIRE_0_1' type-id='2c01c8d1' mangled-name='sw_send_imm_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_send_imm_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_service_close_in_SIDEWIRE_0_1' type-id='1f9701cb' mangled-name='sw_service_close_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_service_close_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_service_group_in_SIDEWIRE_0_1' type-id='388eff36' mangled-name='sw_service_group_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_service_group_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_service_open_in_SIDEWIRE_0_1' type-id='3de1cd14' mangled-name='sw_service_open_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_service_open_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_service_query_in_SIDEWIRE_0_1' type-id='36be6e53' mangled-name='sw_service_query_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_service_query_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_signal_wait_in_SIDEWIRE_0_1' type-id='445e83aa' mangled-name='sw_signal_wait_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_signal_wait_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_status_name_in_SIDEWIRE_0_1' type-id='ac2b1a29' mangled-name='sw_status_name_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_status_name_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_stream_put_in_SIDEWIRE_0_1' type-id='5cb0ed2b' mangled-name='sw_stream_put_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_stream_put_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_stream_put_signal_in_SIDEWIRE_0_1' type-id='057c5e1e' mangled-name='sw_stream_put_signal_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_stream_put_signal_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_stream_signal_wait_in_SIDEWIRE_0_1' type-id='2d821753' mangled-name='sw_stream_signal_wait_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_stream_signal_wait_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_survey_in_SIDEWIRE_0_1' type-id='bc0f2cf9' mangled-name='sw_survey_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_survey_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_team_all_in_SIDEWIRE_0_1' type-id='7bc87b7d' mangled-name='sw_team_all_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_team_all_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_team_create_in_SIDEWIRE_0_2' type-id='e040942c' mangled-name='sw_team_create_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_create_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_free_in_SIDEWIRE_0_2' type-id='b88c7540' mangled-name='sw_team_free_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_free_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_gather_in_SIDEWIRE_0_2' type-id='746cbb4d' mangled-name='sw_team_gather_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_gather_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_gatherv_in_SIDEWIRE_0_2' type-id='3b238702' mangled-name='sw_team_gatherv_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_gatherv_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_scatter_in_SIDEWIRE_0_2' type-id='746cbb4d' mangled-name='sw_team_scatter_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_scatter_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_scatterv_in_SIDEWIRE_0_2' type-id='3b238702' mangled-name='sw_team_scatterv_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_scatterv_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_shrink_in_SIDEWIRE_0_2' type-id='0b915efc' mangled-name='sw_team_shrink_in_SIDEWIRE_0_2' visibility='default' elf-symbol-id='sw_team_shrink_in_SIDEWIRE_0_2'/>
    <var-decl name='sw_team_slice_in_SIDEWIRE_0_1' type-id='a9d45d28' mangled-name='sw_team_slice_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_team_slice_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_version_in_SIDEWIRE_0_1' type-id='e5f872ed' mangled-name='sw_version_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_version_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_wait_in_SIDEWIRE_0_1' type-id='f977f4e4' mangled-name='sw_wait_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_wait_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_worker_create_in_SIDEWIRE_0_1' type-id='ae55ee88' mangled-name='sw_worker_create_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_worker_create_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_worker_destroy_in_SIDEWIRE_0_1' type-id='aa8c8020' mangled-name='sw_worker_destroy_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_worker_destroy_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_worker_plugin_in_SIDEWIRE_0_1' type-id='af85d131' mangled-name='sw_worker_plugin_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_worker_plugin_in_SIDEWIRE_0_1'/>
    <var-decl name='sw_worker_query_in_SIDEWIRE_0_1' type-id='c26ff021' mangled-name='sw_worker_query_in_SIDEWIRE_0_1' visibility='default' elf-symbol-id='sw_worker_query_in_SIDEWIRE_0_1'/>
    <var-decl name='type_sw_team_t' type-id='796e0581' mangled-name='type_sw_team_t' visibility='default' elf-symbol-id='type_sw_team_t'/>
    <var-decl name='type_sw_type_t' type-id='25814668' mangled-name='type_sw_type_t' visibility='default' elf-symbol-id='type_sw_type_t'/>
    <var-decl name='type_sw_reduction_t' type-id='94a44917' mangled-name='type_sw_reduction_t' visibility='default' elf-symbol-id='type_sw_reduction_t'/>
    <var-decl name='type_sw_blocks_t' type-id='270d7536' mangled-name='type_sw_blocks_t' visibility='default' elf-symbol-id='type_sw_blocks_t'/>
    <var-decl name='type_sw_extent_t' type-id='a7b96378' mangled-name='type_sw_extent_t' visibility='default' elf-symbol-id='type_sw_extent_t'/>
    <var-decl name='type_sw_collective_t' type-id='ef4cd508' mangled-name='type_sw_collective_t' visibility='default' elf-symbol-id='type_sw_collective_t'/>
    <var-decl name='type_sw_collective_args_t' type-id='1b2b8f8a' mangled-name='type_sw_collective_args_t' visibility='default' elf-symbol-id='type_sw_collective_args_t'/>
    <var-decl name='type_sw_connect_options_t' type-id='563f897d' mangled-name='type_sw_connect_options_t' visibility='default' elf-symbol-id='type_sw_connect_options_t'/>
    <var-decl name='type_sw_device_info_t' type-id='56998c51' mangled-name='type_sw_device_info_t' visibility='default' elf-symbol-id='type_sw_device_info_t'/>
    <var-decl name='type_sw_command_header_t' type-id='929e8053' mangled-name='type_sw_command_header_t' visibility='default' elf-symbol-id='type_sw_command_header_t'/>
    <var-decl name='type_sw_engine_args_t' type-id='afafa83c' mangled-name='type_sw_engine_args_t' visibility='default' elf-symbol-id='type_sw_engine_args_t'/>
    <var-decl name='type_sw_span_t' type-id='89ac8614' mangled-name='type_sw_span_t' visibility='default' elf-symbol-id='type_sw_span_t'/>
    <var-decl name='type_sw_send_args_t' type-id='e3d68a84' mangled-name='type_sw_send_args_t' visibility='default' elf-symbol-id='type_sw_send_args_t'/>
    <var-decl name='type_sw_recv_args_t' type-id='8ba20ba6' mangled-name='type_sw_recv_args_t' visibility='default' elf-symbol-id='type_sw_recv_args_t'/>
    <var-decl name='type_sw_wait_args_t' type-id='12318371' mangled-name='type_sw_wait_args_t' visibility='default' elf-symbol-id='type_sw_wait_args_t'/>
    <var-decl name='type_sw_put_signal_args_t' type-id='1627dba8' mangled-name='type_sw_put_signal_args_t' visibility='default' elf-symbol-id='type_sw_put_signal_args_t'/>
    <var-decl name='type_sw_put_imm_args_t' type-id='88968191' mangled-name='type_sw_put_imm_args_t' visibility='default' elf-symbol-id='type_sw_put_imm_args_t'/>
    <var-decl name='type_sw_blocks_args_t' type-id='6d9b517c' mangled-name='type_sw_blocks_args_t' visibility='default' elf-symbol-id='type_sw_blocks_args_t'/>
    <var-decl name='type_sw_atomic_args_t' type-id='be7eb4a5' mangled-name='type_sw_atomic_args_t' visibility='default' elf-symbol-id='type_sw_atomic_args_t'/>
    <var-decl name='type_sw_result_record_t' type-id='6dad3c9d' mangled-name='type_sw_result_record_t' visibility='default' elf-symbol-id='type_sw_result_record_t'/>
    <var-decl name='type_sw_mailbox_t' type-id='7ac62e6e' mangled-name='type_sw_mailbox_t' visibility='default' elf-symbol-id='type_sw_mailbox_t'/>
    <var-decl name='type_sw_notices_t' type-id='b90fe4f3' mangled-name='type_sw_notices_t' visibility='default' elf-symbol-id='type_sw_notices_t'/>
    <var-decl name='type_sw_window_t' type-id='d0a40ba8' mangled-name='type_sw_window_t' visibility='default' elf-symbol-id='type_sw_window_t'/>
    <var-decl name='type_sw_gpu_info_t' type-id='d3d3c5c3' mangled-name='type_sw_gpu_info_t' visibility='default' elf-symbol-id='type_sw_gpu_info_t'/>
    <var-decl name='type_sw_gpu_queue_options_t' type-id='d6658029' mangled-name='type_sw_gpu_queue_options_t' visibility='default' elf-symbol-id='type_sw_gpu_queue_options_t'/>
    <var-decl name='type_sw_path_t' type-id='26006a6f' mangled-name='type_sw_path_t' visibility='default' elf-symbol-id='type_sw_path_t'/>
    <var-decl name='type_sw_array_t' type-id='b134fae3' mangled-name='type_sw_array_t' visibility='default' elf-symbol-id='type_sw_array_t'/>
    <var-decl name='type_sw_contact_t' type-id='779e95be' mangled-name='type_sw_contact_t' visibility='default' elf-symbol-id='type_sw_contact_t'/>
    <var-decl name='type_sw_command_t' type-id='7b6b380b' mangled-name='type_sw_command_t' visibility='default' elf-symbol-id='type_sw_command_t'/>
    <var-decl name='type_sw_frame_t' type-id='4ffd3413' mangled-name='type_sw_frame_t' visibility='default' elf-symbol-id='type_sw_frame_t'/>
    <var-decl name='type_sw_piece_t' type-id='80222280' mangled-name='type_sw_piece_t' visibility='default' elf-symbol-id='type_sw_piece_t'/>
    <var-decl name='type_sw_peer_event_t' type-id='5ccf8757' mangled-name='type_sw_peer_event_t' visibility='default' elf-symbol-id='type_sw_peer_event_t'/>
    <var-decl name='type_sw_activity_t' type-id='0f0aca71' mangled-name='type_sw_activity_t' visibility='default' elf-symbol-id='type_sw_activity_t'/>
    <var-decl name='type_sw_plugin_t' type-id='d39da9f3' mangled-name='type_sw_plugin_t' visibility='default' elf-symbol-id='type_sw_plugin_t'/>
    <var-decl name='type_sw_result_t' type-id='3e9993a1' mangled-name='type_sw_result_t' visibility='default' elf-symbol-id='type_sw_result_t'/>
    <var-decl name='type_sw_layout_t' type-id='31897862' mangled-name='type_sw_layout_t' visibility='default' elf-symbol-id='type_sw_layout_t'/>
    <var-decl name='type_sw_status_t' type-id='d57f163e' mangled-name='type_sw_status_t' visibility='default' elf-symbol-id='type_sw_status_t'/>
    <var-decl name='type_sw_service_options_t' type-id='a9978c9c' mangled-name='type_sw_service_options_t' visibility='default' elf-symbol-id='type_sw_service_options_t'/>
    <var-decl name='type_sw_plugin_info_t' type-id='504363fe' mangled-name='type_sw_plugin_info_t' visibility='default' elf-symbol-id='type_sw_plugin_info_t'/>
    <var-decl name='type_sw_service_info_t' type-id='804fb53c' mangled-name='type_sw_service_info_t' visibility='default' elf-symbol-id='type_sw_service_info_t'/>
    <var-decl name='type_sw_placement_t' type-id='fb148de1' mangled-name='type_sw_placement_t' visibility='default' elf-symbol-id='type_sw_placement_t'/>
    <var-decl name='type_sw_link_kind_t' type-id='b7cb5191' mangled-name='type_sw_link_kind_t' visibility='default' elf-symbol-id='type_sw_link_kind_t'/>
    <var-decl name='type_sw_worker_options_t' type-id='070a60e7' mangled-name='type_sw_worker_options_t' visibility='default' elf-symbol-id='type_sw_worker_options_t'/>
    <var-decl name='type_sw_worker_info_t' type-id='99837511' mangled-name='type_sw_worker_info_t' visibility='default' elf-symbol-id='type_sw_worker_info_t'/>
    <var-decl name='type_sw_memory_t' type-id='230c00d7' mangled-name='type_sw_memory_t' visibility='default' elf-symbol-id='type_sw_memory_t'/>
    <var-decl name='type_sw_region_options_t' type-id='e17a5dc9' mangled-name='type_sw_region_options_t' visibility='default' elf-symbol-id='type_sw_region_options_t'/>
    <var-decl name='type_sw_remote_t' type-id='42132b62' mangled-name='type_sw_remote_t' visibility='default' elf-symbol-id='type_sw_remote_t'/>
    <var-decl name='type_sw_region_desc_t' type-id='a9e9adb6' mangled-name='type_sw_region_desc_t' visibility='default' elf-symbol-id='type_sw_region_desc_t'/>
    <var-decl name='type_sw_region_info_t' type-id='36f79abb' mangled-name='type_sw_region_info_t' visibility='default' elf-symbol-id='type_sw_region_info_t'/>
    <var-decl name='type_sw_peer_options_t' type-id='fb913051' mangled-name='type_sw_peer_options_t' visibility='default' elf-symbol-id='type_sw_peer_options_t'/>
    <var-decl name='type_sw_peer_desc_t' type-id='05eb128e' mangled-name='type_sw_peer_desc_t' visibility='default' elf-symbol-id='type_sw_peer_desc_t'/>
    <var-decl name='type_sw_peer_info_t' type-id='418109e3' mangled-name='type_sw_peer_info_t' visibility='default' elf-symbol-id='type_sw_peer_info_t'/>
    <var-decl name='type_sw_domain_options_t' type-id='e40ade9d' mangled-name='type_sw_domain_options_t' visibility='default' elf-symbol-id='type_sw_domain_options_t'/>
    <var-decl name='type_sw_queue_options_t' type-id='f8b44c50' mangled-name='type_sw_queue_options_t' visibility='default' elf-symbol-id='type_sw_queue_options_t'/>
    <var-decl name='type_sw_completion_t' type-id='18a04b46' mangled-name='type_sw_completion_t' visibility='default' elf-symbol-id='type_sw_completion_t'/>
    <var-decl name='type_sw_block_t' type-id='b9c26177' mangled-name='type_sw_block_t' visibility='default' elf-symbol-id='type_sw_block_t'/>
    <var-decl name='type_sw_atomic_op_t' type-id='f452e1ff' mangled-name='type_sw_atomic_op_t' visibility='default' elf-symbol-id='type_sw_atomic_op_t'/>
    <var-decl name='type_sw_survey_command_t' type-id='53c2cc18' mangled-name='type_sw_survey_command_t' visibility='default' elf-symbol-id='type_sw_survey_command_t'/>
    <var-decl name='type_sw_survey_queue_t' type-id='4f4b4e46' mangled-name='type_sw_survey_queue_t' visibility='default' elf-symbol-id='type_sw_survey_queue_t'/>
    <var-decl name='type_sw_survey_peer_t' type-id='584dbb11' mangled-name='type_sw_survey_peer_t' visibility='default' elf-symbol-id='type_sw_survey_peer_t'/>
    <var-decl name='type_sw_survey_path_t' type-id='f825a4c2' mangled-name='type_sw_survey_path_t' visibility='default' elf-symbol-id='type_sw_survey_path_t'/>
    <var-decl name='type_sw_survey_worker_t' type-id='14d2273f' mangled-name='type_sw_survey_worker_t' visibility='default' elf-symbol-id='type_sw_survey_worker_t'/>
    <var-decl name='SW_ACCESS_ATOMIC_is_4' type-id='a84c031d' mangled-name='SW_ACCESS_ATOMIC_is_4' visibility='default' elf-symbol-id='SW_ACCESS_ATOMIC_is_4'/>
    <var-decl name='SW_ACCESS_NONE_is_8' type-id='a84c031d' mangled-name='SW_ACCESS_NONE_is_8' visibility='default' elf-symbol-id='SW_ACCESS_NONE_is_8'/>
    <var-decl name='SW_ACCESS_READ_is_1' type-id='a84c031d' mangled-name='SW_ACCESS_READ_is_1' visibility='default' elf-symbol-id='SW_ACCESS_READ_is_1'/>
    <var-decl name='SW_ACCESS_WRITE_is_2' type-id='a84c031d' mangled-name='SW_ACCESS_WRITE_is_2' visibility='default' elf-symbol-id='SW_ACCESS_WRITE_is_2'/>
    <var-decl name='SW_ALLGATHER_is_5' type-id='a84c031d' mangled-name='SW_ALLGATHER_is_5' visibility='default' elf-symbol-id='SW_ALLGATHER_is_5'/>
    <var-decl name='SW_ALLGATHERV_is_e' type-id='a84c031d' mangled-name='SW_ALLGATHERV_is_e' visibility='default' elf-symbol-id='SW_ALLGATHERV_is_e'/>
    <var-decl name='SW_ALLREDUCE_is_3' type-id='a84c031d' mangled-name='SW_ALLREDUCE_is_3' visibility='default' elf-symbol-id='SW_ALLREDUCE_is_3'/>
    <var-decl name='SW_ALLTOALL_is_6' type-id='a84c031d' mangled-name='SW_ALLTOALL_is_6' visibility='default' elf-symbol-id='SW_ALLTOALL_is_6'/>
    <var-decl name='SW_ALLTOALLV_is_7' type-id='a84c031d' mangled-name='SW_ALLTOALLV_is_7' visibility='default' elf-symbol-id='SW_ALLTOALLV_is_7'/>
    <var-decl name='SW_ATOMIC_ADD_is_0' type-id='a84c031d' mangled-name='SW_ATOMIC_ADD_is_0' visibility='default' elf-symbol-id='SW_ATOMIC_ADD_is_0'/>
    <var-decl name='SW_ATOMIC_CSWAP_is_2' type-id='a84c031d' mangled-name='SW_ATOMIC_CSWAP_is_2' visibility='default' elf-symbol-id='SW_ATOMIC_CSWAP_is_2'/>
    <var-decl name='SW_ATOMIC_SWAP_is_1' type-id='a84c031d' mangled-name='SW_ATOMIC_SWAP_is_1' visibility='default' elf-symbol-id='SW_ATOMIC_SWAP_is_1'/>
    <var-decl name='SW_AVERAGE_is_a' type-id='a84c031d' mangled-name='SW_AVERAGE_is_a' visibility='default' elf-symbol-id='SW_AVERAGE_is_a'/>
    <var-decl name='SW_BARRIER_is_0' type-id='a84c031d' mangled-name='SW_BARRIER_is_0' visibility='default' elf-symbol-id='SW_BARRIER_is_0'/>
    <var-decl name='SW_BFLOAT16_is_8' type-id='a84c031d' mangled-name='SW_BFLOAT16_is_8' visibility='default' elf-symbol-id='SW_BFLOAT16_is_8'/>
    <var-decl name='SW_BITWISE_AND_is_7' type-id='a84c031d' mangled-name='SW_BITWISE_AND_is_7' visibility='default' elf-symbol-id='SW_BITWISE_AND_is_7'/>
    <var-decl name='SW_BITWISE_OR_is_8' type-id='a84c031d' mangled-name='SW_BITWISE_OR_is_8' visibility='default' elf-symbol-id='SW_BITWISE_OR_is_8'/>
    <var-decl name='SW_BITWISE_XOR_is_9' type-id='a84c031d' mangled-name='SW_BITWISE_XOR_is_9' visibility='default' elf-symbol-id='SW_BITWISE_XOR_is_9'/>
    <var-decl name='SW_BLANK_is_b1a9c0de5eed7e57' type-id='a84c031d' mangled-name='SW_BLANK_is_b1a9c0de5eed7e57' visibility='default' elf-symbol-id='SW_BLANK_is_b1a9c0de5eed7e57'/>
    <var-decl name='SW_BROADCAST_is_1' type-id='a84c031d' mangled-name='SW_BROADCAST_is_1' visibility='default' elf-symbol-id='SW_BROADCAST_is_1'/>
    <var-decl name='SW_BUSY_is_2' type-id='a84c031d' mangled-name='SW_BUSY_is_2' visibility='default' elf-symbol-id='SW_BUSY_is_2'/>
    <var-decl name='SW_BYTE_is_0' type-id='a84c031d' mangled-name='SW_BYTE_is_0' visibility='default' elf-symbol-id='SW_BYTE_is_0'/>
    <var-decl name='SW_CARRIED_is_10' type-id='a84c031d' mangled-name='SW_CARRIED_is_10' visibility='default' elf-symbol-id='SW_CARRIED_is_10'/>
    <var-decl name='SW_CARRY_BACK_is_20' type-id='a84c031d' mangled-name='SW_CARRY_BACK_is_20' visibility='default' elf-symbol-id='SW_CARRY_BACK_is_20'/>
    <var-decl name='SW_CMP_EQ_is_1' type-id='a84c031d' mangled-name='SW_CMP_EQ_is_1' visibility='default' elf-symbol-id='SW_CMP_EQ_is_1'/>
    <var-decl name='SW_CMP_GE_is_0' type-id='a84c031d' mangled-name='SW_CMP_GE_is_0' visibility='default' elf-symbol-id='SW_CMP_GE_is_0'/>
    <var-decl name='SW_CMP_NE_is_2' type-id='a84c031d' mangled-name='SW_CMP_NE_is_2' visibility='default' elf-symbol-id='SW_CMP_NE_is_2'/>
    <var-decl name='SW_COMPLEX_DOUBLE_is_e' type-id='a84c031d' mangled-name='SW_COMPLEX_DOUBLE_is_e' visibility='default' elf-symbol-id='SW_COMPLEX_DOUBLE_is_e'/>
    <var-decl name='SW_COMPLEX_FLOAT_is_d' type-id='a84c031d' mangled-name='SW_COMPLEX_FLOAT_is_d' visibility='default' elf-symbol-id='SW_COMPLEX_FLOAT_is_d'/>
    <var-decl name='SW_CONNECT_OPEN_is_100' type-id='a84c031d' mangled-name='SW_CONNECT_OPEN_is_100' visibility='default' elf-symbol-id='SW_CONNECT_OPEN_is_100'/>
    <var-decl name='SW_CONNECT_RDMA_CM_is_200' type-id='a84c031d' mangled-name='SW_CONNECT_RDMA_CM_is_200' visibility='default' elf-symbol-id='SW_CONNECT_RDMA_CM_is_200'/>
    <var-decl name='SW_DONE_DATA_MAX_is_34' type-id='a84c031d' mangled-name='SW_DONE_DATA_MAX_is_34' visibility='default' elf-symbol-id='SW_DONE_DATA_MAX_is_34'/>
    <var-decl name='SW_DONE_IDS_is_0' type-id='a84c031d' mangled-name='SW_DONE_IDS_is_0' visibility='default' elf-symbol-id='SW_DONE_IDS_is_0'/>
    <var-decl name='SW_DONE_RESULT_is_1' type-id='a84c031d' mangled-name='SW_DONE_RESULT_is_1' visibility='default' elf-symbol-id='SW_DONE_RESULT_is_1'/>
    <var-decl name='SW_DONE_SHORT_is_ff' type-id='a84c031d' mangled-name='SW_DONE_SHORT_is_ff' visibility='default' elf-symbol-id='SW_DONE_SHORT_is_ff'/>
    <var-decl name='SW_DOUBLE_is_6' type-id='a84c031d' mangled-name='SW_DOUBLE_is_6' visibility='default' elf-symbol-id='SW_DOUBLE_is_6'/>
    <var-decl name='SW_DOUBLE_INDEX_is_10' type-id='a84c031d' mangled-name='SW_DOUBLE_INDEX_is_10' visibility='default' elf-symbol-id='SW_DOUBLE_INDEX_is_10'/>
    <var-decl name='SW_ERR_ACCESS_is_fffffffffffffff3' type-id='a84c031d' mangled-name='SW_ERR_ACCESS_is_fffffffffffffff3' visibility='default' elf-symbol-id='SW_ERR_ACCESS_is_fffffffffffffff3'/>
    <var-decl name='SW_ERR_AGAIN_is_ffffffffffffffff' type-id='a84c031d' mangled-name='SW_ERR_AGAIN_is_ffffffffffffffff' visibility='default' elf-symbol-id='SW_ERR_AGAIN_is_ffffffffffffffff'/>
    <var-decl name='SW_ERR_CANCELED_is_fffffffffffffff6' type-id='a84c031d' mangled-name='SW_ERR_CANCELED_is_fffffffffffffff6' visibility='default' elf-symbol-id='SW_ERR_CANCELED_is_fffffffffffffff6'/>
    <var-decl name='SW_ERR_CLOSED_is_ffffffffffffffef' type-id='a84c031d' mangled-name='SW_ERR_CLOSED_is_ffffffffffffffef' visibility='default' elf-symbol-id='SW_ERR_CLOSED_is_ffffffffffffffef'/>
    <var-decl name='SW_ERR_EXISTS_is_fffffffffffffffa' type-id='a84c031d' mangled-name='SW_ERR_EXISTS_is_fffffffffffffffa' visibility='default' elf-symbol-id='SW_ERR_EXISTS_is_fffffffffffffffa'/>
    <var-decl name='SW_ERR_FORKED_is_ffffffffffffffeb' type-id='a84c031d' mangled-name='SW_ERR_FORKED_is_ffffffffffffffeb' visibility='default' elf-symbol-id='SW_ERR_FORKED_is_ffffffffffffffeb'/>
    <var-decl name='SW_ERR_FULL_is_ffffffffffffffea' type-id='a84c031d' mangled-name='SW_ERR_FULL_is_ffffffffffffffea' visibility='default' elf-symbol-id='SW_ERR_FULL_is_ffffffffffffffea'/>
    <var-decl name='SW_ERR_INVALID_is_fffffffffffffffe' type-id='a84c031d' mangled-name='SW_ERR_INVALID_is_fffffffffffffffe' visibility='default' elf-symbol-id='SW_ERR_INVALID_is_fffffffffffffffe'/>
    <var-decl name='SW_ERR_KEY_is_fffffffffffffff2' type-id='a84c031d' mangled-name='SW_ERR_KEY_is_fffffffffffffff2' visibility='default' elf-symbol-id='SW_ERR_KEY_is_fffffffffffffff2'/>
    <var-decl name='SW_ERR_LIMIT_is_fffffffffffffffc' type-id='a84c031d' mangled-name='SW_ERR_LIMIT_is_fffffffffffffffc' visibility='default' elf-symbol-id='SW_ERR_LIMIT_is_fffffffffffffffc'/>
    <var-decl name='SW_ERR_NOT_FOUND_is_fffffffffffffffb' type-id='a84c031d' mangled-name='SW_ERR_NOT_FOUND_is_fffffffffffffffb' visibility='default' elf-symbol-id='SW_ERR_NOT_FOUND_is_fffffffffffffffb'/>
    <var-decl name='SW_ERR_NO_MEMORY_is_fffffffffffffffd' type-id='a84c031d' mangled-name='SW_ERR_NO_MEMORY_is_fffffffffffffffd' visibility='default' elf-symbol-id='SW_ERR_NO_MEMORY_is_fffffffffffffffd'/>
    <var-decl name='SW_ERR_PEER_LOST_is_ffffffffffffffee' type-id='a84c031d' mangled-name='SW_ERR_PEER_LOST_is_ffffffffffffffee' visibility='default' elf-symbol-id='SW_ERR_PEER_LOST_is_ffffffffffffffee'/>
    <var-decl name='SW_ERR_PROTOCOL_is_fffffffffffffff1' type-id='a84c031d' mangled-name='SW_ERR_PROTOCOL_is_fffffffffffffff1' visibility='default' elf-symbol-id='SW_ERR_PROTOCOL_is_fffffffffffffff1'/>
    <var-decl name='SW_ERR_RANGE_is_fffffffffffffff4' type-id='a84c031d' mangled-name='SW_ERR_RANGE_is_fffffffffffffff4' visibility='default' elf-symbol-id='SW_ERR_RANGE_is_fffffffffffffff4'/>
    <var-decl name='SW_ERR_REFUSED_is_fffffffffffffff0' type-id='a84c031d' mangled-name='SW_ERR_REFUSED_is_fffffffffffffff0' visibility='default' elf-symbol-id='SW_ERR_REFUSED_is_fffffffffffffff0'/>
    <var-decl name='SW_ERR_SERVICE_LOST_is_ffffffffffffffec' type-id='a84c031d' mangled-name='SW_ERR_SERVICE_LOST_is_ffffffffffffffec' visibility='default' elf-symbol-id='SW_ERR_SERVICE_LOST_is_ffffffffffffffec'/>
    <var-decl name='SW_ERR_SYSTEM_is_fffffffffffffff8' type-id='a84c031d' mangled-name='SW_ERR_SYSTEM_is_fffffffffffffff8' visibility='default' elf-symbol-id='SW_ERR_SYSTEM_is_fffffffffffffff8'/>
    <var-decl name='SW_ERR_TIMEOUT_is_fffffffffffffff7' type-id='a84c031d' mangled-name='SW_ERR_TIMEOUT_is_fffffffffffffff7' visibility='default' elf-symbol-id='SW_ERR_TIMEOUT_is_fffffffffffffff7'/>
    <var-decl name='SW_ERR_TRUNCATED_is_fffffffffffffff5' type-id='a84c031d' mangled-name='SW_ERR_TRUNCATED_is_fffffffffffffff5' visibility='default' elf-symbol-id='SW_ERR_TRUNCATED_is_fffffffffffffff5'/>
    <var-decl name='SW_ERR_UNSUPPORTED_is_fffffffffffffff9' type-id='a84c031d' mangled-name='SW_ERR_UNSUPPORTED_is_fffffffffffffff9' visibility='default' elf-symbol-id='SW_ERR_UNSUPPORTED_is_fffffffffffffff9'/>
    <var-decl name='SW_ERR_WORKER_LOST_is_ffffffffffffffed' type-id='a84c031d' mangled-name='SW_ERR_WORKER_LOST_is_ffffffffffffffed' visibility='default' elf-symbol-id='SW_ERR_WORKER_LOST_is_ffffffffffffffed'/>
    <var-decl name='SW_EXSCAN_is_9' type-id='a84c031d' mangled-name='SW_EXSCAN_is_9' visibility='default' elf-symbol-id='SW_EXSCAN_is_9'/>
    <var-decl name='SW_FIXED_ORDER_is_100' type-id='a84c031d' mangled-name='SW_FIXED_ORDER_is_100' visibility='default' elf-symbol-id='SW_FIXED_ORDER_is_100'/>
    <var-decl name='SW_FLOAT_is_5' type-id='a84c031d' mangled-name='SW_FLOAT_is_5' visibility='default' elf-symbol-id='SW_FLOAT_is_5'/>
    <var-decl name='SW_FLOAT_INDEX_is_f' type-id='a84c031d' mangled-name='SW_FLOAT_INDEX_is_f' visibility='default' elf-symbol-id='SW_FLOAT_INDEX_is_f'/>
    <var-decl name='SW_FORMAT_VERSION_is_1' type-id='a84c031d' mangled-name='SW_FORMAT_VERSION_is_1' visibility='default' elf-symbol-id='SW_FORMAT_VERSION_is_1'/>
    <var-decl name='SW_GATHER_is_a' type-id='a84c031d' mangled-name='SW_GATHER_is_a' visibility='default' elf-symbol-id='SW_GATHER_is_a'/>
    <var-decl name='SW_GATHERV_is_c' type-id='a84c031d' mangled-name='SW_GATHERV_is_c' visibility='default' elf-symbol-id='SW_GATHERV_is_c'/>
    <var-decl name='SW_GOT_IMMEDIATE_is_1' type-id='a84c031d' mangled-name='SW_GOT_IMMEDIATE_is_1' visibility='default' elf-symbol-id='SW_GOT_IMMEDIATE_is_1'/>
    <var-decl name='SW_GOT_NOTHING_is_4' type-id='a84c031d' mangled-name='SW_GOT_NOTHING_is_4' visibility='default' elf-symbol-id='SW_GOT_NOTHING_is_4'/>
    <var-decl name='SW_GOT_PUT_is_2' type-id='a84c031d' mangled-name='SW_GOT_PUT_is_2' visibility='default' elf-symbol-id='SW_GOT_PUT_is_2'/>
    <var-decl name='SW_GPU_MAX_DEPTH_is_10000' type-id='a84c031d' mangled-name='SW_GPU_MAX_DEPTH_is_10000' visibility='default' elf-symbol-id='SW_GPU_MAX_DEPTH_is_10000'/>
    <var-decl name='SW_GRAPH_DEPTH_is_2000' type-id='a84c031d' mangled-name='SW_GRAPH_DEPTH_is_2000' visibility='default' elf-symbol-id='SW_GRAPH_DEPTH_is_2000'/>
    <var-decl name='SW_HALF_is_7' type-id='a84c031d' mangled-name='SW_HALF_is_7' visibility='default' elf-symbol-id='SW_HALF_is_7'/>
    <var-decl name='SW_HAS_IMMEDIATE_is_40' type-id='a84c031d' mangled-name='SW_HAS_IMMEDIATE_is_40' visibility='default' elf-symbol-id='SW_HAS_IMMEDIATE_is_40'/>
    <var-decl name='SW_IDLE_is_0' type-id='a84c031d' mangled-name='SW_IDLE_is_0' visibility='default' elf-symbol-id='SW_IDLE_is_0'/>
    <var-decl name='SW_ID_BITS_is_18' type-id='a84c031d' mangled-name='SW_ID_BITS_is_18' visibility='default' elf-symbol-id='SW_ID_BITS_is_18'/>
    <var-decl name='SW_ID_NONE_is_ffffff' type-id='a84c031d' mangled-name='SW_ID_NONE_is_ffffff' visibility='default' elf-symbol-id='SW_ID_NONE_is_ffffff'/>
    <var-decl name='SW_INBOX_HEADER_is_80' type-id='a84c031d' mangled-name='SW_INBOX_HEADER_is_80' visibility='default' elf-symbol-id='SW_INBOX_HEADER_is_80'/>
    <var-decl name='SW_INQUIRIES_is_40' type-id='a84c031d' mangled-name='SW_INQUIRIES_is_40' visibility='default' elf-symbol-id='SW_INQUIRIES_is_40'/>
    <var-decl name='SW_INT16_is_b' type-id='a84c031d' mangled-name='SW_INT16_is_b' visibility='default' elf-symbol-id='SW_INT16_is_b'/>
    <var-decl name='SW_INT32_is_1' type-id='a84c031d' mangled-name='SW_INT32_is_1' visibility='default' elf-symbol-id='SW_INT32_is_1'/>
    <var-decl name='SW_INT32_INDEX_is_11' type-id='a84c031d' mangled-name='SW_INT32_INDEX_is_11' visibility='default' elf-symbol-id='SW_INT32_INDEX_is_11'/>
    <var-decl name='SW_INT64_is_3' type-id='a84c031d' mangled-name='SW_INT64_is_3' visibility='default' elf-symbol-id='SW_INT64_is_3'/>
    <var-decl name='SW_INT64_INDEX_is_12' type-id='a84c031d' mangled-name='SW_INT64_INDEX_is_12' visibility='default' elf-symbol-id='SW_INT64_INDEX_is_12'/>
    <var-decl name='SW_INT8_is_9' type-id='a84c031d' mangled-name='SW_INT8_is_9' visibility='default' elf-symbol-id='SW_INT8_is_9'/>
    <var-decl name='SW_IOV_is_2' type-id='a84c031d' mangled-name='SW_IOV_is_2' visibility='default' elf-symbol-id='SW_IOV_is_2'/>
    <var-decl name='SW_LINK_AUTO_is_0' type-id='a84c031d' mangled-name='SW_LINK_AUTO_is_0' visibility='default' elf-symbol-id='SW_LINK_AUTO_is_0'/>
    <var-decl name='SW_LINK_RDMA_is_3' type-id='a84c031d' mangled-name='SW_LINK_RDMA_is_3' visibility='default' elf-symbol-id='SW_LINK_RDMA_is_3'/>
    <var-decl name='SW_LINK_SHM_is_1' type-id='a84c031d' mangled-name='SW_LINK_SHM_is_1' visibility='default' elf-symbol-id='SW_LINK_SHM_is_1'/>
    <var-decl name='SW_LINK_TCP_is_2' type-id='a84c031d' mangled-name='SW_LINK_TCP_is_2' visibility='default' elf-symbol-id='SW_LINK_TCP_is_2'/>
    <var-decl name='SW_LOGICAL_AND_is_4' type-id='a84c031d' mangled-name='SW_LOGICAL_AND_is_4' visibility='default' elf-symbol-id='SW_LOGICAL_AND_is_4'/>
    <var-decl name='SW_LOGICAL_OR_is_5' type-id='a84c031d' mangled-name='SW_LOGICAL_OR_is_5' visibility='default' elf-symbol-id='SW_LOGICAL_OR_is_5'/>
    <var-decl name='SW_LOGICAL_XOR_is_6' type-id='a84c031d' mangled-name='SW_LOGICAL_XOR_is_6' visibility='default' elf-symbol-id='SW_LOGICAL_XOR_is_6'/>
    <var-decl name='SW_MAILBOX_BITS_is_10' type-id='a84c031d' mangled-name='SW_MAILBOX_BITS_is_10' visibility='default' elf-symbol-id='SW_MAILBOX_BITS_is_10'/>
    <var-decl name='SW_MAILBOX_USES_is_40' type-id='a84c031d' mangled-name='SW_MAILBOX_USES_is_40' visibility='default' elf-symbol-id='SW_MAILBOX_USES_is_40'/>
    <var-decl name='SW_MAIL_DONE_is_1000000' type-id='a84c031d' mangled-name='SW_MAIL_DONE_is_1000000' visibility='default' elf-symbol-id='SW_MAIL_DONE_is_1000000'/>
    <var-decl name='SW_MAIL_RESULT_is_2000000' type-id='a84c031d' mangled-name='SW_MAIL_RESULT_is_2000000' visibility='default' elf-symbol-id='SW_MAIL_RESULT_is_2000000'/>
    <var-decl name='SW_MAX_is_3' type-id='a84c031d' mangled-name='SW_MAX_is_3' visibility='default' elf-symbol-id='SW_MAX_is_3'/>
    <var-decl name='SW_MAXLOC_is_c' type-id='a84c031d' mangled-name='SW_MAXLOC_is_c' visibility='default' elf-symbol-id='SW_MAXLOC_is_c'/>
    <var-decl name='SW_MAX_BLOB_is_2000' type-id='a84c031d' mangled-name='SW_MAX_BLOB_is_2000' visibility='default' elf-symbol-id='SW_MAX_BLOB_is_2000'/>
    <var-decl name='SW_MAX_BLOCKS_is_100000' type-id='a84c031d' mangled-name='SW_MAX_BLOCKS_is_100000' visibility='default' elf-symbol-id='SW_MAX_BLOCKS_is_100000'/>
    <var-decl name='SW_MAX_CALL_is_4000' type-id='a84c031d' mangled-name='SW_MAX_CALL_is_4000' visibility='default' elf-symbol-id='SW_MAX_CALL_is_4000'/>
    <var-decl name='SW_MAX_EXCHANGE_is_100000' type-id='a84c031d' mangled-name='SW_MAX_EXCHANGE_is_100000' visibility='default' elf-symbol-id='SW_MAX_EXCHANGE_is_100000'/>
    <var-decl name='SW_MAX_FRAME_HEAD_is_80' type-id='a84c031d' mangled-name='SW_MAX_FRAME_HEAD_is_80' visibility='default' elf-symbol-id='SW_MAX_FRAME_HEAD_is_80'/>
    <var-decl name='SW_MAX_IOV_is_40' type-id='a84c031d' mangled-name='SW_MAX_IOV_is_40' visibility='default' elf-symbol-id='SW_MAX_IOV_is_40'/>
    <var-decl name='SW_MAX_ITEM_is_2000' type-id='a84c031d' mangled-name='SW_MAX_ITEM_is_2000' visibility='default' elf-symbol-id='SW_MAX_ITEM_is_2000'/>
    <var-decl name='SW_MAX_ITEMS_is_100000' type-id='a84c031d' mangled-name='SW_MAX_ITEMS_is_100000' visibility='default' elf-symbol-id='SW_MAX_ITEMS_is_100000'/>
    <var-decl name='SW_MAX_PRIVATE_DATA_is_400' type-id='a84c031d' mangled-name='SW_MAX_PRIVATE_DATA_is_400' visibility='default' elf-symbol-id='SW_MAX_PRIVATE_DATA_is_400'/>
    <var-decl name='SW_MAX_RECORD_is_4000' type-id='a84c031d' mangled-name='SW_MAX_RECORD_is_4000' visibility='default' elf-symbol-id='SW_MAX_RECORD_is_4000'/>
    <var-decl name='SW_MEMORY_GPU_is_1' type-id='a84c031d' mangled-name='SW_MEMORY_GPU_is_1' visibility='default' elf-symbol-id='SW_MEMORY_GPU_is_1'/>
    <var-decl name='SW_MEMORY_HOST_is_0' type-id='a84c031d' mangled-name='SW_MEMORY_HOST_is_0' visibility='default' elf-symbol-id='SW_MEMORY_HOST_is_0'/>
    <var-decl name='SW_MEMORY_PINNED_is_2' type-id='a84c031d' mangled-name='SW_MEMORY_PINNED_is_2' visibility='default' elf-symbol-id='SW_MEMORY_PINNED_is_2'/>
    <var-decl name='SW_MIN_is_2' type-id='a84c031d' mangled-name='SW_MIN_is_2' visibility='default' elf-symbol-id='SW_MIN_is_2'/>
    <var-decl name='SW_MINLOC_is_b' type-id='a84c031d' mangled-name='SW_MINLOC_is_b' visibility='default' elf-symbol-id='SW_MINLOC_is_b'/>
    <var-decl name='SW_MIN_FRAME_DATA_is_4000' type-id='a84c031d' mangled-name='SW_MIN_FRAME_DATA_is_4000' visibility='default' elf-symbol-id='SW_MIN_FRAME_DATA_is_4000'/>
    <var-decl name='SW_NO_AGREEMENT_is_200' type-id='a84c031d' mangled-name='SW_NO_AGREEMENT_is_200' visibility='default' elf-symbol-id='SW_NO_AGREEMENT_is_200'/>
    <var-decl name='SW_NO_WAIT_is_80' type-id='a84c031d' mangled-name='SW_NO_WAIT_is_80' visibility='default' elf-symbol-id='SW_NO_WAIT_is_80'/>
    <var-decl name='SW_OK_is_0' type-id='a84c031d' mangled-name='SW_OK_is_0' visibility='default' elf-symbol-id='SW_OK_is_0'/>
    <var-decl name='SW_OP_ATOMIC_is_6' type-id='a84c031d' mangled-name='SW_OP_ATOMIC_is_6' visibility='default' elf-symbol-id='SW_OP_ATOMIC_is_6'/>
    <var-decl name='SW_OP_CANCEL_is_2' type-id='a84c031d' mangled-name='SW_OP_CANCEL_is_2' visibility='default' elf-symbol-id='SW_OP_CANCEL_is_2'/>
    <var-decl name='SW_OP_CLAIM_is_9' type-id='a84c031d' mangled-name='SW_OP_CLAIM_is_9' visibility='default' elf-symbol-id='SW_OP_CLAIM_is_9'/>
    <var-decl name='SW_OP_FENCE_is_1' type-id='a84c031d' mangled-name='SW_OP_FENCE_is_1' visibility='default' elf-symbol-id='SW_OP_FENCE_is_1'/>
    <var-decl name='SW_OP_FLUSH_is_0' type-id='a84c031d' mangled-name='SW_OP_FLUSH_is_0' visibility='default' elf-symbol-id='SW_OP_FLUSH_is_0'/>
    <var-decl name='SW_OP_GET_is_5' type-id='a84c031d' mangled-name='SW_OP_GET_is_5' visibility='default' elf-symbol-id='SW_OP_GET_is_5'/>
    <var-decl name='SW_OP_GET_LIST_is_c' type-id='a84c031d' mangled-name='SW_OP_GET_LIST_is_c' visibility='default' elf-symbol-id='SW_OP_GET_LIST_is_c'/>
    <var-decl name='SW_OP_PROBE_is_8' type-id='a84c031d' mangled-name='SW_OP_PROBE_is_8' visibility='default' elf-symbol-id='SW_OP_PROBE_is_8'/>
    <var-decl name='SW_OP_PUT_is_2' type-id='a84c031d' mangled-name='SW_OP_PUT_is_2' visibility='default' elf-symbol-id='SW_OP_PUT_is_2'/>
    <var-decl name='SW_OP_PUT_IMM_is_4' type-id='a84c031d' mangled-name='SW_OP_PUT_IMM_is_4' visibility='default' elf-symbol-id='SW_OP_PUT_IMM_is_4'/>
    <var-decl name='SW_OP_PUT_LIST_is_b' type-id='a84c031d' mangled-name='SW_OP_PUT_LIST_is_b' visibility='default' elf-symbol-id='SW_OP_PUT_LIST_is_b'/>
    <var-decl name='SW_OP_PUT_SIGNAL_is_3' type-id='a84c031d' mangled-name='SW_OP_PUT_SIGNAL_is_3' visibility='default' elf-symbol-id='SW_OP_PUT_SIGNAL_is_3'/>
    <var-decl name='SW_OP_RECV_is_1' type-id='a84c031d' mangled-name='SW_OP_RECV_is_1' visibility='default' elf-symbol-id='SW_OP_RECV_is_1'/>
    <var-decl name='SW_OP_RECV_CLAIMED_is_a' type-id='a84c031d' mangled-name='SW_OP_RECV_CLAIMED_is_a' visibility='default' elf-symbol-id='SW_OP_RECV_CLAIMED_is_a'/>
    <var-decl name='SW_OP_SEND_is_0' type-id='a84c031d' mangled-name='SW_OP_SEND_is_0' visibility='default' elf-symbol-id='SW_OP_SEND_is_0'/>
    <var-decl name='SW_OP_SIGNAL_WAIT_is_7' type-id='a84c031d' mangled-name='SW_OP_SIGNAL_WAIT_is_7' visibility='default' elf-symbol-id='SW_OP_SIGNAL_WAIT_is_7'/>
    <var-decl name='SW_OP_WATCH_is_3' type-id='a84c031d' mangled-name='SW_OP_WATCH_is_3' visibility='default' elf-symbol-id='SW_OP_WATCH_is_3'/>
    <var-decl name='SW_PATH_DIRECT_is_1' type-id='a84c031d' mangled-name='SW_PATH_DIRECT_is_1' visibility='default' elf-symbol-id='SW_PATH_DIRECT_is_1'/>
    <var-decl name='SW_PATH_WORKER_is_0' type-id='a84c031d' mangled-name='SW_PATH_WORKER_is_0' visibility='default' elf-symbol-id='SW_PATH_WORKER_is_0'/>
    <var-decl name='SW_PEER_ALONE_is_2' type-id='a84c031d' mangled-name='SW_PEER_ALONE_is_2' visibility='default' elf-symbol-id='SW_PEER_ALONE_is_2'/>
    <var-decl name='SW_PEER_ANY_is_ffffffff' type-id='a84c031d' mangled-name='SW_PEER_ANY_is_ffffffff' visibility='default' elf-symbol-id='SW_PEER_ANY_is_ffffffff'/>
    <var-decl name='SW_PEER_CLOSING_is_0' type-id='a84c031d' mangled-name='SW_PEER_CLOSING_is_0' visibility='default' elf-symbol-id='SW_PEER_CLOSING_is_0'/>
    <var-decl name='SW_PEER_FORGOTTEN_is_3' type-id='a84c031d' mangled-name='SW_PEER_FORGOTTEN_is_3' visibility='default' elf-symbol-id='SW_PEER_FORGOTTEN_is_3'/>
    <var-decl name='SW_PEER_GONE_is_1' type-id='a84c031d' mangled-name='SW_PEER_GONE_is_1' visibility='default' elf-symbol-id='SW_PEER_GONE_is_1'/>
    <var-decl name='SW_PEER_NONE_is_0' type-id='a84c031d' mangled-name='SW_PEER_NONE_is_0' visibility='default' elf-symbol-id='SW_PEER_NONE_is_0'/>
    <var-decl name='SW_PEER_STRICT_is_1' type-id='a84c031d' mangled-name='SW_PEER_STRICT_is_1' visibility='default' elf-symbol-id='SW_PEER_STRICT_is_1'/>
    <var-decl name='SW_PENDING_is_1' type-id='a84c031d' mangled-name='SW_PENDING_is_1' visibility='default' elf-symbol-id='SW_PENDING_is_1'/>
    <var-decl name='SW_PLUGIN_COLLECTIVE_is_2' type-id='a84c031d' mangled-name='SW_PLUGIN_COLLECTIVE_is_2' visibility='default' elf-symbol-id='SW_PLUGIN_COLLECTIVE_is_2'/>
    <var-decl name='SW_PLUGIN_ENGINE_is_ff' type-id='a84c031d' mangled-name='SW_PLUGIN_ENGINE_is_ff' visibility='default' elf-symbol-id='SW_PLUGIN_ENGINE_is_ff'/>
    <var-decl name='SW_PLUGIN_TRANSFER_is_0' type-id='a84c031d' mangled-name='SW_PLUGIN_TRANSFER_is_0' visibility='default' elf-symbol-id='SW_PLUGIN_TRANSFER_is_0'/>
    <var-decl name='SW_PRODUCT_is_1' type-id='a84c031d' mangled-name='SW_PRODUCT_is_1' visibility='default' elf-symbol-id='SW_PRODUCT_is_1'/>
    <var-decl name='SW_QUIET_is_1' type-id='a84c031d' mangled-name='SW_QUIET_is_1' visibility='default' elf-symbol-id='SW_QUIET_is_1'/>
    <var-decl name='SW_RECORD_LOOSE_is_8000' type-id='a84c031d' mangled-name='SW_RECORD_LOOSE_is_8000' visibility='default' elf-symbol-id='SW_RECORD_LOOSE_is_8000'/>
    <var-decl name='SW_RECORD_MAX_is_4100' type-id='a84c031d' mangled-name='SW_RECORD_MAX_is_4100' visibility='default' elf-symbol-id='SW_RECORD_MAX_is_4100'/>
    <var-decl name='SW_REDUCE_is_2' type-id='a84c031d' mangled-name='SW_REDUCE_is_2' visibility='default' elf-symbol-id='SW_REDUCE_is_2'/>
    <var-decl name='SW_REDUCE_SCATTER_is_4' type-id='a84c031d' mangled-name='SW_REDUCE_SCATTER_is_4' visibility='default' elf-symbol-id='SW_REDUCE_SCATTER_is_4'/>
    <var-decl name='SW_REDUCE_SCATTERV_is_f' type-id='a84c031d' mangled-name='SW_REDUCE_SCATTERV_is_f' visibility='default' elf-symbol-id='SW_REDUCE_SCATTERV_is_f'/>
    <var-decl name='SW_SCAN_is_8' type-id='a84c031d' mangled-name='SW_SCAN_is_8' visibility='default' elf-symbol-id='SW_SCAN_is_8'/>
    <var-decl name='SW_SCATTER_is_b' type-id='a84c031d' mangled-name='SW_SCATTER_is_b' visibility='default' elf-symbol-id='SW_SCATTER_is_b'/>
    <var-decl name='SW_SCATTERV_is_d' type-id='a84c031d' mangled-name='SW_SCATTERV_is_d' visibility='default' elf-symbol-id='SW_SCATTERV_is_d'/>
    <var-decl name='SW_SCRATCH_BYTES_is_80' type-id='a84c031d' mangled-name='SW_SCRATCH_BYTES_is_80' visibility='default' elf-symbol-id='SW_SCRATCH_BYTES_is_80'/>
    <var-decl name='SW_SIGNAL_ADD_is_4' type-id='a84c031d' mangled-name='SW_SIGNAL_ADD_is_4' visibility='default' elf-symbol-id='SW_SIGNAL_ADD_is_4'/>
    <var-decl name='SW_SLOT_BYTES_is_40' type-id='a84c031d' mangled-name='SW_SLOT_BYTES_is_40' visibility='default' elf-symbol-id='SW_SLOT_BYTES_is_40'/>
    <var-decl name='SW_STREAM_DEPTH_is_400' type-id='a84c031d' mangled-name='SW_STREAM_DEPTH_is_400' visibility='default' elf-symbol-id='SW_STREAM_DEPTH_is_400'/>
    <var-decl name='SW_SUM_is_0' type-id='a84c031d' mangled-name='SW_SUM_is_0' visibility='default' elf-symbol-id='SW_SUM_is_0'/>
    <var-decl name='SW_SURVEY_COMMANDS_is_10' type-id='a84c031d' mangled-name='SW_SURVEY_COMMANDS_is_10' visibility='default' elf-symbol-id='SW_SURVEY_COMMANDS_is_10'/>
    <var-decl name='SW_SYNC_is_8' type-id='a84c031d' mangled-name='SW_SYNC_is_8' visibility='default' elf-symbol-id='SW_SYNC_is_8'/>
    <var-decl name='SW_TAG_EXACT_is_ffffffffffffffff' type-id='a84c031d' mangled-name='SW_TAG_EXACT_is_ffffffffffffffff' visibility='default' elf-symbol-id='SW_TAG_EXACT_is_ffffffffffffffff'/>
    <var-decl name='SW_UINT16_is_c' type-id='a84c031d' mangled-name='SW_UINT16_is_c' visibility='default' elf-symbol-id='SW_UINT16_is_c'/>
    <var-decl name='SW_UINT32_is_2' type-id='a84c031d' mangled-name='SW_UINT32_is_2' visibility='default' elf-symbol-id='SW_UINT32_is_2'/>
    <var-decl name='SW_UINT64_is_4' type-id='a84c031d' mangled-name='SW_UINT64_is_4' visibility='default' elf-symbol-id='SW_UINT64_is_4'/>
    <var-decl name='SW_UINT8_is_a' type-id='a84c031d' mangled-name='SW_UINT8_is_a' visibility='default' elf-symbol-id='SW_UINT8_is_a'/>
    <var-decl name='SW_WATCHING_is_1' type-id='a84c031d' mangled-name='SW_WATCHING_is_1' visibility='default' elf-symbol-id='SW_WATCHING_is_1'/>
    <var-decl name='SW_WINDOWS_is_1000' type-id='a84c031d' mangled-name='SW_WINDOWS_is_1000' visibility='default' elf-symbol-id='SW_WINDOWS_is_1000'/>
    <var-decl name='SW_WINDOW_NATIVE_is_10' type-id='a84c031d' mangled-name='SW_WINDOW_NATIVE_is_10' visibility='default' elf-symbol-id='SW_WINDOW_NATIVE_is_10'/>
    <var-decl name='SW_WINDOW_PROBES_is_10' type-id='a84c031d' mangled-name='SW_WINDOW_PROBES_is_10' visibility='default' elf-symbol-id='SW_WINDOW_PROBES_is_10'/>
    <var-decl name='SW_WORKER_ADAPTIVE_is_4' type-id='a84c031d' mangled-name='SW_WORKER_ADAPTIVE_is_4' visibility='default' elf-symbol-id='SW_WORKER_ADAPTIVE_is_4'/>
    <var-decl name='SW_WORKER_DEFAULT_is_0' type-id='a84c031d' mangled-name='SW_WORKER_DEFAULT_is_0' visibility='default' elf-symbol-id='SW_WORKER_DEFAULT_is_0'/>
    <var-decl name='SW_WORKER_INLINE_is_3' type-id='a84c031d' mangled-name='SW_WORKER_INLINE_is_3' visibility='default' elf-symbol-id='SW_WORKER_INLINE_is_3'/>
    <var-decl name='SW_WORKER_PROCESS_is_1' type-id='a84c031d' mangled-name='SW_WORKER_PROCESS_is_1' visibility='default' elf-symbol-id='SW_WORKER_PROCESS_is_1'/>
    <var-decl name='SW_WORKER_THREAD_is_2' type-id='a84c031d' mangled-name='SW_WORKER_THREAD_is_2' visibility='default' elf-symbol-id='SW_WORKER_THREAD_is_2'/>
    <function-type size-in-bits='64' id='f8251bbc'>
      <parameter type-id='db7be239'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='b47fbe20'>
      <parameter type-id='db7be239'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='030fc075'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='19040ae2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='503fba77'/>
      <parameter type-id='8b8c016b'/>
      <parameter type-id='9235b1f1'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='c6f0ee26'>
      <parameter type-id='796e0581'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <return type-id='796e0581'/>
    </function-type>
    <function-type size-in-bits='64' id='487187b1'>
      <parameter type-id='3535611a'/>
      <return type-id='796e0581'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='b19b2d8d'>
      <parameter type-id='d57f163e'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='1a91eb41'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='0f0aca71'/>
    </function-type>
    <function-type size-in-bits='64' id='f98c424a'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='1987d236'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='b88b1ac8'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ad2144ba'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='d6f51f0e'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='54f615e5'/>
      <parameter type-id='c5081364'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='5ec0b68a'>
      <parameter type-id='f69fa784'/>
      <parameter type-id='1a34c5d8'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ee5281d0'>
      <parameter type-id='f69fa784'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5508c104'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='203dd445'>
      <parameter type-id='8bddac26'/>
      <parameter type-id='3f400027'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='8f2d9a8a'>
      <parameter type-id='3ff5b4f2'/>
      <parameter type-id='7510a15c'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='4a9e2ac6'>
      <parameter type-id='29ddcc47'/>
      <parameter type-id='970dc025'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='486db9cd'>
      <parameter type-id='3ff2d88e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='16656597'>
      <parameter type-id='d57f163e'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7e6f8fbe'>
      <parameter type-id='f5fa4da6'/>
      <parameter type-id='c5081364'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='15838243'>
      <parameter type-id='f5fa4da6'/>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='294a8711'/>
      <parameter type-id='7c4d7e6f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='83a18197'>
      <parameter type-id='f5fa4da6'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='bb003961'>
      <parameter type-id='503fba77'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='63e171df'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='a1bd175d'>
      <parameter type-id='503fba77'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='022cfef5'>
      <parameter type-id='503fba77'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c72b428e'/>
      <parameter type-id='c894953d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='591e8f03'>
      <parameter type-id='1987d236'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='b90c27ee'>
      <parameter type-id='899dcf87'/>
      <parameter type-id='796e0581'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='9222ee1b'>
      <parameter type-id='899dcf87'/>
      <parameter type-id='8bddac26'/>
      <parameter type-id='030fc075'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='93e0d4a2'>
      <parameter type-id='899dcf87'/>
      <parameter type-id='a6798dcc'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='6855d2f8'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7d80a1e0'>
      <parameter type-id='899dcf87'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7f7e9f50'>
      <parameter type-id='b4e97669'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='d7c6829e'>
      <parameter type-id='b4e97669'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='e7fe000a'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='9b91a217'>
      <parameter type-id='b4e97669'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='77ca97f4'>
      <parameter type-id='b4e97669'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='f0981eed'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e7a0293f'>
      <parameter type-id='b4e97669'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='713a56f5'/>
      <parameter type-id='188bd369'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='f9159260'>
      <parameter type-id='db7be239'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ea922192'>
      <parameter type-id='db7be239'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='f3d64c79'>
      <parameter type-id='db7be239'/>
      <parameter type-id='c72b428e'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='41d81620'>
      <parameter type-id='db7be239'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='b1526067'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e849526c'>
      <parameter type-id='db7be239'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='7c4d7e6f'/>
      <parameter type-id='90421557'/>
      <parameter type-id='90421557'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='33c9db62'>
      <parameter type-id='db7be239'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='dcc782aa'>
      <parameter type-id='db7be239'/>
      <parameter type-id='63e171df'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='28783681'>
      <parameter type-id='7b243d22'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='5c37ddc2'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='6855d2f8'/>
      <parameter type-id='90421557'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='13f70953'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='73eb2755'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='25814668'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='05c3df4e'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7e9d26e4'/>
      <parameter type-id='25814668'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='58bc5bc3'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='60fbf926'/>
      <parameter type-id='25814668'/>
      <parameter type-id='94a44917'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='67621de0'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='60fbf926'/>
      <parameter type-id='25814668'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ac1360f8'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='60fbf926'/>
      <parameter type-id='25814668'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='a609991e'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='25814668'/>
      <parameter type-id='94a44917'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='6a1e85f8'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='25814668'/>
      <parameter type-id='94a44917'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='778f85b3'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='25814668'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='2bed7979'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='796e0581'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='25814668'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='95fd7532'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='d232b3dd'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='3aa5e351'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='d232b3dd'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='f20b15db'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='62857dfb'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='99f3b543'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='c183a9d9'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='31897862'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='074edbcb'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='f452e1ff'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7bfdd71b'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='926e79ac'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='1b654774'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='dd19a324'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='515d8377'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='42132b62'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='2b98dc98'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='713a56f5'/>
      <parameter type-id='188bd369'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ddf24a69'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='3756b5ab'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='17e8597f'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='83ac43f7'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='d2883e35'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='d2883e36'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e4ae8803'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='f66b04ef'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='c7b1f53d'>
      <parameter type-id='7b243d22'/>
      <parameter type-id='b1eb7516'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='199a5942'>
      <parameter type-id='2cc13d2f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='788c26bf'>
      <parameter type-id='abfe229e'/>
      <parameter type-id='8459df7b'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='a18334fc'>
      <parameter type-id='abfe229e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='77983d3d'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='90421557'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='5060c2d5'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='54f615e5'/>
      <parameter type-id='e9251003'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7c07a8c5'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='54f615e5'/>
      <parameter type-id='7c4d7e6f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7eab07c2'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='766e4f85'/>
      <parameter type-id='506ded57'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='43721914'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='626fcb09'/>
      <parameter type-id='0e852b79'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='0a59f8b0'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='294a8711'/>
      <parameter type-id='7c4d7e6f'/>
      <parameter type-id='7ed25267'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ae5050ee'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='d26c3efe'/>
      <parameter type-id='e20c1398'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7ad60515'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='25a3b60a'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='5b685a12'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='9144a350'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ce492249'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='c3fdfe7c'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='4984b180'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='98a50429'/>
      <parameter type-id='79330edf'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='5646ab61'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='afbf1118'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e46e0762'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='b5166a2a'>
      <parameter type-id='dbe92a4d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='98a50429'/>
      <parameter type-id='79330edf'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='ab6cc39a'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='63e171df'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='c8948968'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='0627067f'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e2cc7799'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='4da9a468'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='e90d9c82'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='503fba77'/>
      <parameter type-id='8b8c016b'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='7021a6d7'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='503fba77'/>
      <parameter type-id='5ccf8757'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='b2c8aa14'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='b98e3bd2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='af0ce076'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='78c01427'/>
      <return type-id='d57f163e'/>
    </function-type>
    <function-type size-in-bits='64' id='dfc64d2b'>
      <parameter type-id='a9faf4a9'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='ce1aacf3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='845e71e6'>
      <parameter type-id='6e6f53c6'/>
      <return type-id='03435e4a'/>
    </function-type>
    <function-type size-in-bits='64' id='b015a05a'>
      <parameter type-id='0f6ceb01'/>
      <return type-id='149c6638'/>
    </function-type>
    <function-type size-in-bits='64' id='8b3a7a83'>
      <parameter type-id='3535611a'/>
      <return type-id='8f92235e'/>
    </function-type>
    <function-type size-in-bits='64' id='6e0c7829'>
      <parameter type-id='3535611a'/>
      <parameter type-id='8f92235e'/>
      <return type-id='9144a350'/>
    </function-type>
    <function-type size-in-bits='64' id='2e486a13'>
      <parameter type-id='12bf7fb6'/>
      <return type-id='149c6638'/>
    </function-type>
    <function-type size-in-bits='64' id='2ea97d28'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='34f7f3db'>
      <parameter type-id='f5fa4da6'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='409dbedb'>
      <parameter type-id='4da9a468'/>
      <parameter type-id='d57f163e'/>
      <parameter type-id='71b65d81'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='9ef09144'>
      <parameter type-id='503fba77'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='15da557a'>
      <parameter type-id='503fba77'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1ff96538'>
      <parameter type-id='899dcf87'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='14462d2a'>
      <parameter type-id='b4e97669'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='dc33bb49'>
      <parameter type-id='b4e97669'/>
      <parameter type-id='9144a350'/>
      <parameter type-id='42132b62'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='5dbd4aae'>
      <parameter type-id='db7be239'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='fb22be28'>
      <parameter type-id='62857dfb'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='407f7c9b'>
      <parameter type-id='7b243d22'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='755003c0'>
      <parameter type-id='2cc13d2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='9e8d0497'>
      <parameter type-id='abfe229e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='06603066'>
      <parameter type-id='dbe92a4d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2de72bef'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='4da9a468'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='609191f2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='492124b3'>
      <parameter type-id='8bddac26'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='5a8ff02a'>
      <parameter type-id='503fba77'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='ebc361a0'>
      <parameter type-id='db7be239'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='71a5cafe'>
      <parameter type-id='db7be239'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
