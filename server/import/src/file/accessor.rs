//! Reads accessors of every layout into plain arrays.

use bytemuck::Pod;
use bytes::Bytes;

use super::schema::{Accessor, AccessorType, Int, Sparse};
use super::{Array, File};
use crate::error::{Locate, Result, invalid, item, require};

const MOST_ZEROS: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn parse(code: Int) -> Result<Self> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(invalid!("componentType {other} is unknown")),
        })
    }

    fn parse_index(code: Int) -> Result<Self> {
        let component = Self::parse(code)?;
        require!(matches!(component, Self::U8 | Self::U16 | Self::U32), "indices cannot have componentType {}", code.0);
        Ok(component)
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// Maps integers to 0..1 or -1..1.
    pub fn normalize(self, values: &mut [f32]) {
        let one = match self {
            Self::I8 => 127.0,
            Self::U8 => 255.0,
            Self::I16 => 32767.0,
            Self::U16 => 65535.0,
            Self::U32 | Self::F32 => return,
        };
        values.iter_mut().for_each(|value| *value = (*value / one).max(-1.0));
    }
}

/// What a component is widened to.
trait Scalar: Pod {
    fn from_integer(value: i64) -> Self;
}

impl Scalar for f32 {
    fn from_integer(value: i64) -> Self {
        value as f32
    }
}

impl Scalar for u32 {
    fn from_integer(value: i64) -> Self {
        value as u32
    }
}

/// Elements in a buffer view, known to lie inside it.
struct Elements {
    bytes: Bytes,
    stride: usize,
    component: Component,
}

impl Elements {
    fn widen_into<T: Scalar>(&self, out: &mut [T], width: usize) {
        match self.component {
            Component::I8 => self.convert(out, width, |bytes| T::from_integer(i8::from_le_bytes(bytes).into())),
            Component::U8 => self.convert(out, width, |bytes| T::from_integer(u8::from_le_bytes(bytes).into())),
            Component::I16 => self.convert(out, width, |bytes| T::from_integer(i16::from_le_bytes(bytes).into())),
            Component::U16 => self.convert(out, width, |bytes| T::from_integer(u16::from_le_bytes(bytes).into())),
            Component::U32 => self.convert(out, width, |bytes| T::from_integer(u32::from_le_bytes(bytes).into())),
            // Indices are never floats, so `T` is `f32` here.
            Component::F32 if self.stride == 4 * width => bytemuck::cast_slice_mut(out).copy_from_slice(&self.bytes),
            Component::F32 => self.convert(out, width, |bytes| bytemuck::cast(f32::from_le_bytes(bytes))),
        }
    }

    fn convert<T, const SIZE: usize>(&self, out: &mut [T], width: usize, widen: impl Fn([u8; SIZE]) -> T) {
        for (element, bytes) in out.chunks_exact_mut(width).zip(self.bytes.chunks(self.stride)) {
            for (value, component) in element.iter_mut().zip(bytes.as_chunks().0) {
                *value = widen(*component);
            }
        }
    }
}

impl AccessorType {
    pub fn width(self) -> usize {
        match self {
            Self::Scalar => 1,
            Self::Vec2 => 2,
            Self::Vec3 => 3,
            Self::Vec4 | Self::Mat2 => 4,
            Self::Mat3 => 9,
            Self::Mat4 => 16,
        }
    }
}

impl File<'_> {
    /// The accessor at `index`, which must have one of these shapes.
    pub fn accessor(&self, index: Int, shapes: &[AccessorType]) -> Result<&Accessor> {
        let accessor = item(&self.document.accessors, "accessors", index.0)?;
        let (shape, wanted) = (accessor.shape, shapes[0]);
        require!(shapes.contains(&shape), "accessors[{}] holds {shape:?} where {wanted:?} is needed", index.0);
        Ok(accessor)
    }

    /// The count of an accessor that decides how many vertices, indices or instances there are. One without a view
    /// costs its file nothing, so it may not claim far more than it stores.
    pub fn credible_count(&self, index: Int) -> Result<usize> {
        let accessor = item(&self.document.accessors, "accessors", index.0)?;
        let count = accessor.count.0;
        if accessor.buffer_view.is_none() {
            let place = format_args!("accessors[{}]: count {count}", index.0);
            self.budget.admits(count, accessor.shape.width() * size_of::<f32>()).at(place)?;
            let zeros = count.saturating_sub(accessor.sparse.as_ref().map_or(0, |sparse| sparse.count.0));
            require!(zeros <= MOST_ZEROS, "{place} is absurd without a bufferView: at most {MOST_ZEROS} may be zeros");
        }
        Ok(count)
    }

    /// The components of every element, one after another.
    pub fn floats(&self, index: Int, shapes: &[AccessorType]) -> Result<Array<f32>> {
        let accessor = self.accessor(index, shapes)?;
        self.floats.get(index, || {
            let component = Component::parse(accessor.component_type)?;
            let mut values = self.read(accessor, component)?;
            if accessor.normalized {
                component.normalize(&mut values);
            }
            Ok(values.into())
        })
    }

    pub fn indices(&self, index: Int) -> Result<Vec<u32>> {
        let accessor = self.accessor(index, &[AccessorType::Scalar])?;
        self.credible_count(index)?;
        let component = Component::parse_index(accessor.component_type);
        component.and_then(|component| self.read(accessor, component)).at_item("accessors", index.0)
    }

    fn read<T: Scalar>(&self, accessor: &Accessor, component: Component) -> Result<Vec<T>> {
        let (count, width) = (accessor.count.0, accessor.shape.width());
        let locate = |view| self.elements(view, accessor.byte_offset, count, width, component);
        let elements = accessor.buffer_view.map(locate).transpose()?;
        let mut values = self.widen(elements, count, width)?;
        if let Some(sparse) = &accessor.sparse {
            self.substitute(sparse, &mut values, width, component).at("sparse")?;
        }
        Ok(values)
    }

    /// Converts the elements' components to `T`. Returns zeros if there are no elements.
    fn widen<T: Scalar>(&self, elements: Option<Elements>, count: usize, width: usize) -> Result<Vec<T>> {
        self.budget.charge(count, width * size_of::<T>()).at(format_args!("count {count}"))?;
        let mut values = vec![T::zeroed(); count * width];
        if let Some(elements) = elements {
            elements.widen_into(&mut values, width);
        }
        Ok(values)
    }

    fn substitute<T: Scalar>(&self, sparse: &Sparse, into: &mut [T], width: usize, component: Component) -> Result<()> {
        let (count, total) = (sparse.count.0, into.len() / width);
        let index_type = Component::parse_index(sparse.indices.component_type)?;
        let indices = self.elements(sparse.indices.buffer_view, sparse.indices.byte_offset, count, 1, index_type)?;
        let values = self.elements(sparse.values.buffer_view, sparse.values.byte_offset, count, width, component)?;
        let indices: Vec<u32> = self.widen(Some(indices), count, 1)?;
        let values: Vec<T> = self.widen(Some(values), count, width)?;
        for (index, value) in indices.into_iter().map(|index| index as usize).zip(values.chunks_exact(width)) {
            require!(index < total, "index {index} is past the accessor's {total} elements");
            into[index * width..][..width].copy_from_slice(value);
        }
        Ok(())
    }

    fn elements(&self, view: Int, offset: Int, count: usize, width: usize, component: Component) -> Result<Elements> {
        let (bytes, size) = (self.view(view)?, width * component.size());
        let stated = self.document.buffer_views[view.0].byte_stride.map(|stride| stride.0);
        let stride = stated.filter(|&stride| stride != 0).unwrap_or(size);
        require!(stride >= size, "bufferViews[{}] has byteStride {stride}, less than an element of {size}", view.0);
        let span = count.checked_sub(1).map_or(0, |gaps| gaps.saturating_mul(stride).saturating_add(size));
        let end = offset.0.saturating_add(span);
        require!(
            end <= bytes.len(),
            "count {count} from byteOffset {} runs past the {} bytes of bufferViews[{}]",
            offset.0,
            bytes.len(),
            view.0
        );
        Ok(Elements { bytes: bytes.slice(offset.0..end), stride, component })
    }
}
