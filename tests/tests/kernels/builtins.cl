/* Built-ins against OpenCL's definitions. A wrong one faults with its line. */
PEERLANE_LAUNCH(.items = 64);

/* The input is zero, which the compiler cannot know. */
#define V(x) ((__typeof__(x))((x) + in[get_local_id(0)]))
#define CHECK(holds) if (!(holds)) peerlane_fault(frame, __LINE__)

kernel __attribute__((reqd_work_group_size(64, 1, 1))) void builtins(global const uchar *in, global uchar *out, global const void *parameters,
        global void *state, global const peerlane_frame *frame)
{
    CHECK(get_work_dim() == 1 && get_global_id(V(1)) == 0 && get_local_size(V(2)) == 1 && get_num_groups(0) == 1);
    CHECK(min(V(-1), 1) == -1 && min(V(-1u), 1u) == 1 && max(V(-1l), 1l) == 1 && max(V(0.5f), 0.25f) == 0.5f);
    CHECK(clamp(V(9), -2, 3) == 3 && clamp(V(-9), -2, 3) == -2 && clamp(V(1.5), 0.0, 1.0) == 1);
    CHECK(abs(V(INT_MIN)) == 0x80000000u && abs(V((char)-5)) == 5 && abs(V(7l)) == 7);
    CHECK(abs_diff(V(INT_MIN), INT_MAX) == UINT_MAX && abs_diff(V((uchar)3), (uchar)250) == 247);
    CHECK(popcount(V(0xf00fu)) == 8 && clz(V(0)) == 32 && clz(V(0x10000u)) == 15);
    CHECK(rotate(V(0x80000001u), V(33u)) == 3 && rotate(V(1), -1) == INT_MIN);
    CHECK(mul_hi(V(-2), 3) == -1 && mul_hi(V(-2u), 3u) == 2);
    CHECK(mul24(V(-3), V(5)) == -15 && mad24(V(0xffffffu), V(2u), 3u) == 0x2000001);
    CHECK(mix(V(2.0f), 4.0f, 0.25f) == 2.5f && mad(V(2.0), 3.0, 4.0) == 10);
    CHECK(round(V(2.5)) == 3 && rint(V(2.5)) == 2 && round(V(-0.5f)) == -1 && floor(V(-0.5f)) == -1);
    CHECK(fmin(V(NAN), 1.0f) == 1 && isnan(sqrt(V(-1.0))) && as_ulong(sqrt(-V(0.0))) == 1ul << 63);
    CHECK(convert_uchar_sat(V(300)) == 255 && convert_uchar_sat(V(-1)) == 0 && convert_uchar_sat(V(254.9f)) == 254);
    CHECK(convert_char_sat(V(-1u)) == 127 && convert_short_sat(V(-1e9)) == -32768 && convert_ushort_sat(V(NAN)) == 0);
    CHECK(convert_int_sat(V(3e9f)) == INT_MAX && convert_int_sat(V(-1ul)) == INT_MAX && convert_uint_sat(V(-1l)) == 0);
    CHECK(convert_long_sat_rte(V(NAN)) == 0 && all(convert_int2_sat((float2){ V(NAN), 2 }) == (int2)(0, 2)));
    CHECK(convert_uint_sat(V(INFINITY)) == UINT_MAX && convert_int_sat(V(-1.9)) == -1);
    CHECK(V(M_PI) == 3.141592653589793 && V(M_PI_F) == 3.14159265f);
    out[get_local_id(0)] = 1;
}
