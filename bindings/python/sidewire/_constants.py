"""The C headers' constants, which no release changes."""

ANY_PEER = 2**32 - 1
WHOLE_TAG = 2**64 - 1

PLACEMENTS = {"process": 1, "thread": 2, "inline": 3, "adaptive": 4}
LINKS = {"auto": 0, "shm": 1, "tcp": 2, "rdma": 3}
READ, WRITE, ATOMIC, NO_ACCESS = 1, 2, 4, 8
ADD, SWAP, COMPARE_SWAP = range(3)

(
    BARRIER,
    BROADCAST,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    ALLGATHER,
    ALLTOALL,
    ALLTOALLV,
) = range(8)
GATHER, SCATTER, GATHERV, SCATTERV, ALLGATHERV, REDUCE_SCATTERV = range(10, 16)
FIXED_ORDER = 0x100

BYTE = 0
TYPES = {
    "int32": 1,
    "uint32": 2,
    "int64": 3,
    "uint64": 4,
    "float32": 5,
    "float64": 6,
    "float16": 7,
    "bfloat16": 8,
    "int8": 9,
    "uint8": 10,
    "int16": 11,
    "uint16": 12,
    "complex64": 13,
    "complex128": 14,
}
REDUCTIONS = {
    "sum": 0,
    "product": 1,
    "min": 2,
    "max": 3,
    "and": 7,
    "or": 8,
    "xor": 9,
    "average": 10,
}
