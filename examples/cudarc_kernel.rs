//! Feeds `gemv` from a cudarc kernel of your own, and takes the result back as cudarc's slices. No array
//! visits the host on the way. It needs a GPU, and an NVRTC that the system's loader finds.

use std::error::Error;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use sparring::cudarc_0_19::Bridge;
use sparring::{Csc, Device};

const SIZE: usize = 1000;
const STEP: usize = 10;

/// Thread `i` writes entry `i` of a sparse vector.
const KERNEL: &str = r#"
extern "C" __global__ void every_few(unsigned* indices, float* values, unsigned count, unsigned step) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) indices[i] = i * step, values[i] = i + 0.5f;
}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    // Without a driver, cudarc would panic.
    if !Device::auto().is_cuda() {
        println!("this example needs a GPU");
        return Ok(());
    }
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let bridge = Bridge::new(&stream)?;

    // This matrix moves each entry one place down, and doubles it.
    let (rows, cols): (Vec<usize>, Vec<usize>) = (0..SIZE).map(|col| ((col + 1) % SIZE, col)).unzip();
    let csc = Csc::from_triplets(&bridge.device(), (SIZE, SIZE), &rows, &cols, &[2.0f32; SIZE])?;

    let kernel = context.load_module(cudarc::nvrtc::compile_ptx(KERNEL)?)?.load_function("every_few")?;
    let mut indices = stream.alloc_zeros::<u32>(SIZE / STEP)?;
    let mut values = stream.alloc_zeros::<f32>(SIZE / STEP)?;
    let [count, step] = [SIZE / STEP, STEP].map(|number| number as u32);
    let mut launch = stream.launch_builder(&kernel);
    launch.arg(&mut indices).arg(&mut values).arg(&count).arg(&step);
    // SAFETY: the arguments have the kernel's types, and both arrays have `count` items.
    unsafe { launch.launch(LaunchConfig::for_num_elems(count))? };

    // The import waits for the kernel, and the stream waits for the export.
    let x_sparse = bridge.import_sparse_vector(SIZE, &indices, &values)?;
    let (rows, sums) = bridge.export_sparse_vector(&csc.gemv(&x_sparse)?)?;

    assert_eq!(stream.clone_dtoh(&rows)?[..3], [1, 11, 21]);
    assert_eq!(stream.clone_dtoh(&sums)?[..3], [1.0, 3.0, 5.0]);
    println!("{} entries went from a kernel through gemv and back on {}", rows.len(), bridge.device());
    Ok(())
}
