//! Chooses an adapter and opens a device on it.

use wgpu::{AdapterInfo, DeviceType, Features};

use crate::OpenError;

/// The least that Vulkan allows.
const FEWEST_SUBPIXEL_BITS: u32 = 4;

/// Which adapter to draw on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Part of the adapter's name, driver or PCI address, in any letter case. `None`: the fastest kind.
    pub adapter: Option<String>,
    /// Fails instead of drawing on the CPU.
    pub refuse_software: bool,
}

/// Opens a device with every limit that its adapter allows. The number is its rasterizer's subpixel bits.
pub(crate) fn open(options: &Options) -> Result<(wgpu::Device, wgpu::Queue, u32), OpenError> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::PRIMARY,
        // Indirect arguments are made here from checked data, so no compute pass need check them again.
        // Labels reach the driver, and so a capture, under WGPU_DEBUG=1.
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let infos: Vec<AdapterInfo> = adapters.iter().map(wgpu::Adapter::get_info).collect();
    let chosen = choose(&infos, options)?;
    let adapter = &adapters[chosen];
    let request = adapter.request_device(&wgpu::DeviceDescriptor {
        label: Some("oriel"),
        required_features: adapter.features()
            & (Features::FLOAT32_FILTERABLE | Features::INDIRECT_FIRST_INSTANCE | Features::TIMESTAMP_QUERY),
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    });
    let (device, queue) = pollster::block_on(request)
        .map_err(|error| OpenError::Device { adapter: describe(&infos[chosen]), reason: error.to_string() })?;
    Ok((device, queue, subpixel_bits(adapter).unwrap_or(FEWEST_SUBPIXEL_BITS)))
}

/// wgpu does not pass this limit on, so it is read from Vulkan.
#[cfg(not(target_vendor = "apple"))]
#[allow(unsafe_code)]
fn subpixel_bits(adapter: &wgpu::Adapter) -> Option<u32> {
    // SAFETY: the handle is only read, and is dropped before the adapter is.
    let adapter = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
    Some(adapter.physical_device_capabilities().properties().limits.sub_pixel_precision_bits)
}

/// Metal does not report this limit.
#[cfg(target_vendor = "apple")]
fn subpixel_bits(_: &wgpu::Adapter) -> Option<u32> {
    None
}

pub(crate) fn is_software(info: &AdapterInfo) -> bool {
    info.device_type == DeviceType::Cpu
}

fn choose(infos: &[AdapterInfo], options: &Options) -> Result<usize, OpenError> {
    if infos.is_empty() {
        return Err(OpenError::NoDriver);
    }
    let found = || infos.iter().map(describe).collect();
    let wanted = options.adapter.as_deref().unwrap_or_default().trim();
    let matches = |info: &AdapterInfo| describe(info).to_lowercase().contains(&wanted.to_lowercase());
    let best = infos.iter().enumerate().filter(|(_, info)| matches(info)).min_by_key(|(_, info)| slowness(info));
    match best {
        None => Err(OpenError::NoMatch { wanted: wanted.to_owned(), found: found() }),
        Some((_, info)) if options.refuse_software && is_software(info) => {
            Err(OpenError::OnlySoftware { found: found() })
        }
        Some((index, _)) => Ok(index),
    }
}

fn slowness(info: &AdapterInfo) -> u8 {
    match info.device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    }
}

fn describe(info: &AdapterInfo) -> String {
    let parts = [&info.name, &info.driver, &info.driver_info, &info.device_pci_bus_id];
    parts.into_iter().filter(|part| !part.is_empty()).map(String::as_str).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine() -> Vec<AdapterInfo> {
        let adapter = |name: &str, address: &str, kind| AdapterInfo {
            name: name.into(),
            device_pci_bus_id: address.into(),
            ..AdapterInfo::new(kind, wgpu::Backend::Vulkan)
        };
        vec![
            adapter("llvmpipe", "", DeviceType::Cpu),
            adapter("Small Graphics", "0000:00:02.0", DeviceType::IntegratedGpu),
            adapter("Big Graphics", "0000:01:00.0", DeviceType::DiscreteGpu),
            adapter("Big Graphics", "0000:02:00.0", DeviceType::DiscreteGpu),
        ]
    }

    fn named(name: &str, refuse_software: bool) -> Options {
        Options { adapter: Some(name.into()), refuse_software }
    }

    #[test]
    fn the_first_of_the_fastest_kind_is_the_default() {
        assert_eq!(choose(&machine(), &Options::default()).unwrap(), 2);
    }

    #[test]
    fn a_name_or_an_address_picks_an_adapter() {
        assert_eq!(choose(&machine(), &named("SMALL", false)).unwrap(), 1);
        assert_eq!(choose(&machine(), &named("02:00.0", true)).unwrap(), 3);
        assert_eq!(choose(&machine(), &named("llvm", false)).unwrap(), 0);
    }

    #[test]
    fn refusals_say_what_there_is() {
        let message = |infos: &[AdapterInfo], options| choose(infos, &options).unwrap_err().to_string();
        assert!(message(&machine(), named("other", false)).contains("Big Graphics"));
        assert!(message(&machine()[..1], named("", true)).contains("llvmpipe"));
        assert!(message(&[], Options::default()).contains("mesa-vulkan-drivers"));
    }
}
