use std::fs;

use sparring::io::{self, Options, ValueType};
use sparring::{Complex32, Coo, Csr, DenseMatrix, Device};

use super::{EXTENSIONS, Folder, read, rows};
use crate::support::assert_refused;

fn sample(device: &Device) -> Csr<f32> {
    Csr::from_triplets(device, (4, 3), &[0, 0, 2], &[0, 2, 1], &[0.0, 0.1, -3.0]).unwrap()
}

on_each_device! {
    fn blocks_make_the_same_file_as_the_whole(device: &Device) {
        let (folder, matrix) = (Folder::new(), sample(device));
        for extension in EXTENSIONS {
            let [whole, blocks] = ["whole", "blocks"].map(|name| folder.path(&format!("{name}.{extension}")));
            io::write(&whole, &matrix).unwrap();

            let mut writer = Options::new().writer(&blocks, matrix.shape()).unwrap();
            writer.append(&matrix.slice_rows(0..2).unwrap()).unwrap();
            writer.append(&matrix.slice_rows(2..2).unwrap()).unwrap();
            writer.append_dense(&matrix.slice_rows(2..4).unwrap().to_dense().unwrap()).unwrap();
            writer.finish().unwrap();
            assert_eq!(fs::read(blocks).unwrap(), fs::read(whole).unwrap(), "{extension}");
        }
    }

    fn sparse_formats_keep_stored_zeros(device: &Device) {
        let (folder, matrix) = (Folder::new(), sample(device));
        for name in ["a.mtx", "a.npz", "a.svm"] {
            io::write(folder.path(name), &matrix.to_csc().unwrap()).unwrap();
            let again = io::read(folder.path(name)).unwrap().to_csr::<f32>(device).unwrap();
            assert_eq!(again.to_host().unwrap(), matrix.to_host().unwrap(), "{name}");
        }
    }
}

#[test]
fn an_unfinished_file_leaves_the_old_one() {
    for extension in EXTENSIONS {
        let (folder, matrix) = (Folder::new(), sample(&Device::cpu()));
        let path = folder.file(&format!("a.{extension}"), "old");
        let mut writer = Options::new().writer(&path, (5, 3)).unwrap();
        writer.append(&matrix).unwrap();
        assert_refused(writer.append(&matrix), &["4 x 3 does not fit the 1 x 3"]);
        assert_refused(writer.finish(), &["only 4 of 5 rows"]);
        assert_eq!((fs::read_to_string(path).unwrap().as_str(), folder.count()), ("old", 1));
    }
}

#[test]
fn a_conversion_keeps_the_value_type() {
    let folder = Folder::new();
    let integers = read("a.mtx", "%%MatrixMarket matrix array integer general\n1 1\n16777217").unwrap();
    for name in ["b.mtx", "b.npz", "b.npy"] {
        io::write(folder.path(name), &integers).unwrap();
        let again = io::read(folder.path(name)).unwrap();
        assert_eq!((again.value_type(), rows(&again)), (ValueType::Integer, vec![vec![16_777_217.0]]));
    }
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let (folder, cpu) = (Folder::new(), Device::cpu());
    let complex = DenseMatrix::new(&cpu, (1, 1), &[Complex32::I]).unwrap();
    assert_refused(io::write(folder.path("a.svm"), &complex), &["a.svm", "complex"]);

    let vast = Coo::from_triplets(&cpu, (1 << 30, 1 << 30), &[0], &[0], &[1.0]).unwrap();
    assert_refused(io::write(folder.path("a.npy"), &vast), &["a.npy", "past the limit"]);

    let rounded = read("a.mtx", "%%MatrixMarket matrix array integer general\n1 1\n9007199254740993");
    assert_refused(io::write(folder.path("a.npz"), &rounded.unwrap()), &["2^53"]);

    assert_refused(io::write(folder.path("missing/a.mtx"), &vast), &["a.mtx"]);
    assert_eq!(folder.count(), 0);
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let folder = Folder::new();
    let path = folder.file("a.mtx", "old");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_refused(io::write(&path, &sample(&Device::cpu())), &["a.mtx", "read-only"]);
    assert_eq!((fs::read_to_string(path).unwrap().as_str(), folder.count()), ("old", 1));
}

#[cfg(unix)]
#[test]
fn replacing_a_file_keeps_links_permissions_and_owner() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    let folder = Folder::new();
    let (file, link) = (folder.file("a.mtx", "old"), folder.path("link.mtx"));
    fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&file, &link).unwrap();
    // Only root can give the file away.
    let _ = chown(&file, Some(4321), Some(8765));
    let owner = || fs::metadata(&file).map(|file| (file.uid(), file.gid())).unwrap();
    let before = owner();
    io::write(&link, &sample(&Device::cpu())).unwrap();
    assert_eq!(io::read(&file).unwrap().shape(), (4, 3));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(owner(), before);
}
