//! Sixteen numbers at once, with the same result on every processor.
//!
//! The width is fixed, and takes one register under AVX-512, two under AVX2 and four under SSE or NEON. Only what
//! IEEE 754 defines is used: no fused multiply-add and no approximate reciprocal. A float is bounded before it becomes
//! an integer, since processors differ on those that do not fit.
//!
//! A function gets the processor's instructions only by being inlined into [`vectorized!`]. So all that handles
//! vectors is `#[inline(always)]` and avoids closures, which may be compiled apart.

use std::ops::{Add, Mul, Neg, Sub};

pub(crate) use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16, u64x8};
use glam::Vec3;

pub(crate) const LANES: usize = 16;

pub(crate) type Floats<S> = f32x16<S>;
pub(crate) type Ints<S> = i32x16<S>;
pub(crate) type Mask<S> = mask32x16<S>;

/// Compiles a function's body for the instructions of `$simd`.
macro_rules! vectorized {
    ($simd:expr, $body:block) => {
        $simd.vectorize(
            #[inline(always)]
            move || {
                $crate::lanes::align_stack();
                $body
            },
        )
    };
}
pub(crate) use vectorized;

/// The compiler aligns a stack frame for its variables, but not for the vectors that it spills. Those would then cross
/// cache lines.
#[inline(always)]
pub(crate) fn align_stack() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code)] u8);
    std::hint::black_box(&mut std::mem::MaybeUninit::<Line>::uninit());
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f32) -> Floats<S> {
    Floats::splat(simd, value)
}

/// One bit for each lane that is set.
#[inline(always)]
pub(crate) fn bits<S: Simd>(mask: Mask<S>) -> u16 {
    mask.to_bitmask() as u16
}

/// The lanes whose bits are set, in order.
#[inline(always)]
pub(crate) fn each_lane(mut lanes: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % LANES);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub(crate) fn to_floats<S: Simd>(ints: Ints<S>) -> Floats<S> {
    ints.to_float()
}

/// What shaders do with floats.
pub(crate) trait Lanewise<S: Simd>: Sized {
    /// A NaN becomes `limit`.
    fn at_most(self, limit: impl SimdInto<Floats<S>, S>) -> Self;
    /// A NaN becomes `limit`.
    fn at_least(self, limit: impl SimdInto<Floats<S>, S>) -> Self;
    /// A NaN becomes zero.
    fn saturate(self) -> Self;
    fn mix(self, other: Self, share: Self) -> Self;
    fn smoothstep(self, low: f32, high: f32) -> Self;
    /// Puts zero in the lanes that `mask` leaves out.
    fn only(self, mask: Mask<S>) -> Self;
    /// Rounds towards zero. The value must fit.
    fn to_ints(self) -> Ints<S>;
    /// Exact at powers of two and straight between them, as samplers take it. It is at most 0.09 too low.
    fn log2(self) -> Self;
}

impl<S: Simd> Lanewise<S> for Floats<S> {
    #[inline(always)]
    fn at_most(self, limit: impl SimdInto<Self, S>) -> Self {
        let limit = limit.simd_into(self.simd);
        // The x86 instruction is defined as this selection. Others treat NaN and negative zero in their own ways.
        if cfg!(target_arch = "x86_64") { self.min(limit) } else { self.simd_lt(limit).select(self, limit) }
    }

    #[inline(always)]
    fn at_least(self, limit: impl SimdInto<Self, S>) -> Self {
        let limit = limit.simd_into(self.simd);
        if cfg!(target_arch = "x86_64") { self.max(limit) } else { self.simd_gt(limit).select(self, limit) }
    }

    #[inline(always)]
    fn saturate(self) -> Self {
        self.at_least(0.0).at_most(1.0)
    }

    #[inline(always)]
    fn mix(self, other: Self, share: Self) -> Self {
        self + (other - self) * share
    }

    #[inline(always)]
    fn smoothstep(self, low: f32, high: f32) -> Self {
        ease((self - low) * (1.0 / (high - low)))
    }

    #[inline(always)]
    fn only(self, mask: Mask<S>) -> Self {
        (self.bitcast::<Ints<S>>() & mask.to_vector()).bitcast()
    }

    #[inline(always)]
    fn to_ints(self) -> Ints<S> {
        self.to_int()
    }

    #[inline(always)]
    fn log2(self) -> Self {
        to_floats(self.bitcast::<Ints<S>>() - (127 << 23)) * (1.0 / (1 << 23) as f32)
    }
}

/// `smoothstep` from 0 to 1.
#[inline(always)]
pub(crate) fn ease<S: Simd>(t: Floats<S>) -> Floats<S> {
    let t = t.saturate();
    t * t * (3.0 - 2.0 * t)
}

/// The result is accurate to 0.00002 radians. The polynomial is 4.4.47 of Abramowitz and Stegun.
#[inline(always)]
pub(crate) fn atan2<S: Simd>(y: Floats<S>, x: Floats<S>) -> Floats<S> {
    use std::f32::consts::{FRAC_PI_2, PI};
    let (across, up) = (x.abs(), y.abs());
    let t = across.at_most(up) / across.at_least(up).at_least(1e-30);
    let s = t * t;
    let angle = t * (0.999_866 + s * (s * (0.180_141 + s * (s * 0.020_835_1 - 0.085_133)) - 0.330_299_5));
    let angle = up.simd_gt(across).select(FRAC_PI_2 - angle, angle);
    x.simd_lt(0.0).select(PI - angle, angle).copysign(y)
}

/// Two to the power of a number up to 126, within a millionth.
#[inline(always)]
pub(crate) fn exp2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.at_least(-126.0).at_most(126.0);
    let whole = (x + 0.5).floor();
    let t = (x - whole) * std::f32::consts::LN_2;
    let series =
        1.0 + t * (1.0 + t * (0.5 + t * (1.0 / 6.0 + t * (1.0 / 24.0 + t * (1.0 / 120.0 + t * (1.0 / 720.0))))));
    series * power_of_two(whole.to_ints())
}

/// The logarithm to base two of a positive number, within a millionth.
#[inline(always)]
pub(crate) fn precise_log2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.at_least(1e-37).at_most(1e37);
    let whole = exponent(x * std::f32::consts::SQRT_2);
    let fraction = x * power_of_two(-whole);
    let t = (fraction - 1.0) / (fraction + 1.0);
    let s = t * t;
    to_floats(whole) + t * (2.0 + s * (2.0 / 3.0 + s * (0.4 + s * (2.0 / 7.0)))) * std::f32::consts::LOG2_E
}

/// The base must not be negative.
#[inline(always)]
pub(crate) fn pow<S: Simd>(base: Floats<S>, power: Floats<S>) -> Floats<S> {
    exp2(precise_log2(base) * power)
}

/// The cosine of so many whole turns, within 0.00003.
#[inline(always)]
pub(crate) fn cos_turns<S: Simd>(turns: Floats<S>) -> Floats<S> {
    let t = ((turns - turns.floor() - 0.5).abs() - 0.25) * std::f32::consts::TAU;
    let s = t * t;
    t * (1.0 - s * (1.0 / 6.0 - s * (1.0 / 120.0 - s * (1.0 / 5040.0 - s * (1.0 / 362_880.0)))))
}

/// The logarithm to base two of a positive number, rounded down.
#[inline(always)]
pub(crate) fn exponent<S: Simd>(x: Floats<S>) -> Ints<S> {
    (x.bitcast::<Ints<S>>() >> 23) - 127
}

/// The power must be from -126 to 127.
#[inline(always)]
pub(crate) fn power_of_two<S: Simd>(power: Ints<S>) -> Floats<S> {
    ((power + 127) << 23).bitcast()
}

/// Reads, for each offset, the word at `index + offset` and the next one, for the price of one load.
///
/// An index out of range reads the last place at which all of the pairs exist.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn gather_pairs<S: Simd, const N: usize>(
    words: &[u32],
    index: Ints<S>,
    offsets: [usize; N],
) -> [[Ints<S>; 2]; N] {
    let simd = index.simd;
    let reach = offsets.into_iter().fold(0, usize::max).saturating_add(2);
    let last = words.len().checked_sub(reach).expect("there are pairs to read").min(i32::MAX as usize) as u32;
    // In memory, each index costs one load. The compiler would pick them out of the register, which takes longer.
    let lanes = index.bitcast::<u32x16<S>>().min(last).to_array();
    let lanes = std::hint::black_box(&lanes);
    let mut gathered = [[index; 2]; N];
    for (gathered, offset) in gathered.iter_mut().zip(offsets) {
        let mut pairs = [[0; LANES / 2]; 2];
        for (pair, &index) in pairs.as_flattened_mut().iter_mut().zip(lanes) {
            // SAFETY: the index is at most `last`, so it and the offset leave two words before the end of `words`.
            *pair = unsafe { words.as_ptr().add(offset).add(index as usize).cast::<u64>().read_unaligned() };
        }
        let low: Ints<S> = u64x8::load_array(simd, pairs[0]).bitcast();
        *gathered = low.deinterleave(u64x8::load_array(simd, pairs[1]).bitcast::<Ints<S>>()).into();
    }
    gathered
}

/// An index out of range reads the last value.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn gather<T: Copy + Default, S: Simd>(values: &[T], index: Ints<S>) -> [T; LANES] {
    let last = values.len().checked_sub(1).expect("there is a value to read").min(i32::MAX as usize) as u32;
    let lanes = index.bitcast::<u32x16<S>>().min(last).to_array();
    let mut gathered = [T::default(); LANES];
    for (value, &index) in gathered.iter_mut().zip(std::hint::black_box(&lanes)) {
        // SAFETY: the index is at most `last`.
        *value = unsafe { *values.get_unchecked(index as usize) };
    }
    gathered
}

/// A vector or a colour in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
    pub z: Floats<S>,
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn new(x: Floats<S>, y: Floats<S>, z: Floats<S>) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn splat(simd: S, vector: Vec3) -> Self {
        Self::new(splat(simd, vector.x), splat(simd, vector.y), splat(simd, vector.z))
    }

    #[inline(always)]
    pub fn grey(value: Floats<S>) -> Self {
        Self::new(value, value, value)
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x[lane], self.y[lane], self.z[lane])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// The dot product with one vector.
    #[inline(always)]
    pub fn along(self, axis: Vec3) -> Floats<S> {
        self.x * axis.x + self.y * axis.y + self.z * axis.z
    }

    #[inline(always)]
    pub fn cross(self, b: Self) -> Self {
        Self::new(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)
    }

    #[inline(always)]
    pub fn length(self) -> Floats<S> {
        self.dot(self).sqrt()
    }

    /// A zero vector stays zero.
    #[inline(always)]
    pub fn unit(self) -> Self {
        self * (1.0 / self.dot(self).at_least(1e-36).sqrt())
    }

    #[inline(always)]
    pub fn mix(self, other: Self, share: Floats<S>) -> Self {
        self + (other - self) * share
    }

    #[inline(always)]
    pub fn at_most(self, limit: f32) -> Self {
        Self::new(self.x.at_most(limit), self.y.at_most(limit), self.z.at_most(limit))
    }

    #[inline(always)]
    pub fn at_least(self, limit: f32) -> Self {
        Self::new(self.x.at_least(limit), self.y.at_least(limit), self.z.at_least(limit))
    }

    #[inline(always)]
    pub fn saturate(self) -> Self {
        self.at_least(0.0).at_most(1.0)
    }

    #[inline(always)]
    pub fn max_element(self) -> Floats<S> {
        self.x.at_least(self.y).at_least(self.z)
    }

    /// Multiplies the vectors by a matrix that is given as rows.
    #[inline(always)]
    pub fn by_rows(self, [x, y, z]: [[f32; 3]; 3]) -> Self {
        Self::new(self.along(x.into()), self.along(y.into()), self.along(z.into()))
    }

    /// This where `mask` is set, and `other` elsewhere.
    #[inline(always)]
    pub fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self::new(mask.select(self.x, other.x), mask.select(self.y, other.y), mask.select(self.z, other.z))
    }
}

impl<S: Simd> Neg for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

macro_rules! componentwise {
    ($($operator:ident $method:ident),*) => {$(
        componentwise!($operator $method, Self, b, b.x, b.y, b.z);
        componentwise!($operator $method, Vec3, b, b.x, b.y, b.z);
        componentwise!($operator $method, Floats<S>, b, b, b, b);
        componentwise!($operator $method, f32, b, b, b, b);
    )*};
    ($operator:ident $method:ident, $other:ty, $b:ident, $x:expr, $y:expr, $z:expr) => {
        impl<S: Simd> $operator<$other> for Vectors<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $other) -> Self {
                Self::new(self.x.$method($x), self.y.$method($y), self.z.$method($z))
            }
        }
    };
}
componentwise!(Add add, Sub sub, Mul mul);

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn the_approximations_follow_the_functions() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let [x, y] = [(); 2].map(|()| [(); LANES].map(|()| (random.f32() - 0.5) * 100.0));
            let (angles, logarithms) = dispatch!(Level::new(), simd => {
                let (x, y) = (Floats::load_array(simd, x), Floats::load_array(simd, y));
                (atan2(y, x).to_array(), x.abs().log2().to_array())
            });
            for lane in 0..LANES {
                assert!((angles[lane] - y[lane].atan2(x[lane])).abs() < 2e-5);
                assert!((-1e-5..0.09).contains(&(x[lane].abs().log2() - logarithms[lane])));
            }
        }
    }

    #[test]
    fn powers_logarithms_and_cosines_follow_the_functions() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let x = [(); LANES].map(|()| (random.f32() - 0.5) * 40.0);
            let [powers, logarithms, cosines] = dispatch!(Level::new(), simd => {
                let x = Floats::load_array(simd, x);
                [exp2(x).to_array(), precise_log2(x.abs()).to_array(), cos_turns(x).to_array()]
            });
            for (lane, x) in x.map(f64::from).into_iter().enumerate() {
                assert!((f64::from(powers[lane]) / x.exp2() - 1.0).abs() < 1e-6);
                assert!((f64::from(logarithms[lane]) - x.abs().log2()).abs() < 1e-6);
                assert!((f64::from(cosines[lane]) - (x * std::f64::consts::TAU).cos()).abs() < 3e-5);
            }
        }
    }

    #[test]
    fn a_gather_stays_within_its_words() {
        let index = [0, 1, 2, 3, 4, -1, i32::MAX, i32::MIN, 0, 0, 0, 0, 0, 0, 0, 1];
        let (first, second) = dispatch!(Level::new(), simd => {
            let [[first, _], [_, second]] = gather_pairs(&[10, 11, 12, 13, 14], Ints::load_array(simd, index), [0, 1]);
            (first.to_array(), second.to_array())
        });
        assert_eq!(first, [10, 11, 12, 12, 12, 12, 12, 12, 10, 10, 10, 10, 10, 10, 10, 11]);
        assert_eq!(second, first.map(|word| word + 2));
    }
}
