/* The kernel of motor.toml. Each result depends on the one before, so it is one work-item. */

typedef struct {
    /* Into the windings a, b and c. */
    double current[3];
    /* Of the magnet's north pole from winding a, towards b. Within one turn either way. */
    double angle;
    double speed;
    double bus;
} sample;

typedef struct {
    /* The share of the period for which each leg's upper switch is closed. */
    double duty[3];
    ulong is_on;
} command;

typedef struct { double d, q; } dq;
typedef struct { double ld, lq, flux; } motor_constants;
typedef struct { double period, delay; } loop_timing;
typedef struct { double current, speed, least_bus, most_bus, duty; } drive_limits;

enum {
    FAULT_CURRENT = 0x101, FAULT_ANGLE, FAULT_SPEED, FAULT_BUS,
    FAULT_LIMITS = 0x201, FAULT_ENABLE, FAULT_TARGET, FAULT_GAINS, FAULT_MOTOR, FAULT_TIMING,
};

#define SQRT3 1.7320508075688772
/* Beyond any drive, and so small that nothing below can overflow. */
#define LARGE 1e9

/* Not a number is within nothing. */
static bool within(double value, double least, double most)
{
    return value >= least && value <= most;
}

static bool is_size(double value)
{
    return within(value, 0, LARGE);
}

static uint check_parameters(uint enable, dq target, dq kp, dq ki, motor_constants motor, loop_timing timing,
                             drive_limits limits)
{
    if (!is_size(limits.current) || !is_size(limits.speed) || !within(limits.least_bus, 1 / LARGE, limits.most_bus) ||
        !is_size(limits.most_bus) || !within(limits.duty, 0.5, 1))
        return FAULT_LIMITS;
    if (enable > 1)
        return FAULT_ENABLE;
    if (!within(target.d * target.d + target.q * target.q, 0, limits.current * limits.current))
        return FAULT_TARGET;
    if (!is_size(kp.d) || !is_size(kp.q) || !is_size(ki.d) || !is_size(ki.q))
        return FAULT_GAINS;
    if (!is_size(motor.ld) || !is_size(motor.lq) || !is_size(motor.flux))
        return FAULT_MOTOR;
    return within(timing.period, 1 / LARGE, 1) && within(timing.delay, 0, 1) ? 0 : FAULT_TIMING;
}

static uint check_sample(sample now, uint enable, drive_limits limits)
{
    for (uint i = 0; i < 3; i++)
        if (!within(now.current[i], -limits.current, limits.current))
            return FAULT_CURRENT;
    if (!within(now.angle, -2 * M_PI, 2 * M_PI))
        return FAULT_ANGLE;
    if (!within(now.speed, -limits.speed, limits.speed))
        return FAULT_SPEED;
    /* While the bridge is off, the bus may still be charging. */
    return within(now.bus, enable ? limits.least_bus : -limits.most_bus, limits.most_bus) ? 0 : FAULT_BUS;
}

static double2 turn(double2 vector, double angle)
{
    double cosine, sine = sincos(angle, &cosine);

    return (double2)(cosine * vector.x - sine * vector.y, sine * vector.x + cosine * vector.y);
}

/* Against windup, the integral stands still while the error pushes the output beyond its limit. */
static double regulate(double *integral, double error, double kp, double ki_period, double forward, double limit)
{
    double next = *integral + ki_period * error, wanted = forward + kp * error + next;

    if (fabs(wanted) <= limit || wanted * error < 0)
        *integral = next;
    return clamp(wanted, -limit, limit);
}

kernel void control(global const sample *in, global command *out, global dq *integral, uint enable, dq target,
                    dq kp, dq ki, motor_constants motor, loop_timing timing, drive_limits limits,
                    global const peerlane_frame *frame)
{
    const sample now = *in;
    dq sum = *integral;
    uint fault = check_parameters(enable, target, kp, ki, motor, timing, limits);

    if (!fault)
        fault = check_sample(now, enable, limits);
    if (fault || !enable) {
        peerlane_fault(frame, fault);
        *integral = (dq){ 0, 0 };
        return;
    }

    /* Clarke, from all three currents so that a common offset drops out, and Park. */
    double a = now.current[0], b = now.current[1], c = now.current[2];
    double2 current = turn((double2)((2 * a - b - c) * (1.0 / 3), (b - c) * (1 / SQRT3)), -now.angle);

    /* The voltage stays in the largest circle that the duties can make. The d axis is served first. */
    double most = (2 * limits.duty - 1) * now.bus * (1 / SQRT3);
    double d = regulate(&sum.d, target.d - current.x, kp.d, ki.d * timing.period,
                        -now.speed * motor.lq * current.y, most);
    double q = regulate(&sum.q, target.q - current.y, kp.q, ki.q * timing.period,
                        now.speed * (motor.ld * current.x + motor.flux), sqrt((most - d) * (most + d)));
    *integral = sum;

    /* Inverse Park, at the angle that the rotor will have by then, and inverse Clarke. */
    double2 share = turn((double2)(d, q), now.angle + now.speed * timing.delay) * (1 / now.bus);
    double3 legs = share.x * (double3)(1, -0.5, -0.5) + share.y * (double3)(0, SQRT3 / 2, -SQRT3 / 2);

    /* Centring the legs between the rails is space-vector modulation. The clamp only takes off rounding. */
    double middle = (fmax(legs.x, fmax(legs.y, legs.z)) + fmin(legs.x, fmin(legs.y, legs.z))) / 2;
    double3 duty = clamp(legs - middle + 0.5, 1 - limits.duty, limits.duty);

    *out = (command){ { duty.x, duty.y, duty.z }, 1 };
}
