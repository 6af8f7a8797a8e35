// All that the kernels take from their language. They are OpenCL C 1.2 with no extension, and
// assume no subnormals, no float64 and no float16 arithmetic.

#ifdef CONTRACTION
#pragma OPENCL FP_CONTRACT ON
#else
#pragma OPENCL FP_CONTRACT OFF
#endif

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM ((int)get_local_id(0))
#define GROUP ((index_t)get_group_id(0))
#define GLOBAL_ITEM ((index_t)get_global_id(0))

#define TO_BITS(x) as_uint(x)
#define FROM_BITS(x) as_float(x)
#define FUSED(a, b, c) fma(a, b, c)
#define MULTIPLY_HIGH(a, b) mul_hi(a, b)
#define MAGNITUDE(integer) abs(integer)
#define LEADING_ZEROS(x) clz(x)
#define ATOMIC_MAXIMUM(address, value) atomic_max(address, value)

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define VECTOR(type) PASTE(type, WIDTH)
#define VECTOR_TO_BITS(x) VECTOR(as_uint)(x)
#define VECTOR_FROM_BITS(x) VECTOR(as_float)(x)
#define VECTOR_LOAD(address) VECTOR(vload)(0, address)
#define VECTOR_STORE(x, address) VECTOR(vstore)(x, 0, address)

// A parameter for memory, and its elements.
#define MEMORY(name) GLOBAL uchar *name, long name##_offset
#define ELEMENTS(type, name) ((GLOBAL type*)(name + name##_offset))

// The device's fault record keeps the first report until the host has read it.
#define FAULT_PARAMETERS , GLOBAL long *fault_record, long fault_site
#define FAULT_ARGUMENTS , fault_record, fault_site
#define REPORT_FAULT(position, value)                                               \
  do {                                                                              \
    if (atomic_cmpxchg((volatile GLOBAL int*)fault_record, 0, (int)fault_site) == 0) { \
      fault_record[1] = (long)(position);                                           \
      fault_record[2] = (long)(value);                                              \
    }                                                                               \
  } while (0)

