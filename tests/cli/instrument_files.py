"""Instruments' files as bytes, laid out from the makers' descriptions."""

import io
import struct
import zipfile

import numpy as np

TRS_CODINGS = {"i1": 0x01, "u1": 0x01, "i2": 0x02, "i4": 0x04, "f4": 0x14}


def trs_field(tag, value):
    size = len(value)
    return bytes([tag]) + (bytes([size]) if size < 128 else struct.pack("<BH", 0x82, size)) + value


def trs_parameters(*parameters):
    """Each is a name, a type code, a count, and the bytes that follow those."""
    return struct.pack("<H", len(parameters)) + b"".join(
        struct.pack("<H", len(name)) + name + struct.pack("<BH", code, count) + rest
        for name, code, count, rest in parameters
    )


def trs(traces, data=None, extra=b"", title=b"", number_size=4):
    header = trs_field(0x41, len(traces).to_bytes(number_size, "little"))
    header += trs_field(0x42, traces.shape[1].to_bytes(number_size, "little"))
    header += trs_field(0x43, bytes([TRS_CODINGS[traces.dtype.str[1:]]]))
    if data is None:
        data = np.empty((len(traces), 0), np.uint8)
    else:
        header += trs_field(0x44, struct.pack("<H", data.shape[1]))
    if title:
        header += trs_field(0x45, bytes([len(title)]))
    records = (title + d.tobytes() + t.tobytes() for d, t in zip(data, traces, strict=True))
    return header + extra + trs_field(0x5F, b"") + b"".join(records)


def lecroy(codes, gain=0.5, offset=0.25, order="<", prefix=b"#9000000000", text=b""):
    samples = codes.astype(codes.dtype.newbyteorder(order)).tobytes()
    times = bytes(16 * len(codes)) if len(codes) > 1 else b""
    head = bytearray(346)
    struct.pack_into("16s16s", head, 0, b"WAVEDESC", b"LECROY_2_3")
    struct.pack_into(order + "2H", head, 32, codes.itemsize - 1, order == "<")
    lengths = len(head), len(text), 0, len(times), 0, 0, len(samples)
    struct.pack_into(order + "7I", head, 36, *lengths)
    struct.pack_into(order + "I", head, 116, codes.size)
    struct.pack_into(order + "I", head, 144, len(codes))
    struct.pack_into(order + "2f", head, 156, gain, offset)
    return prefix + head + text + times + samples


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def chipwhisperer(segments, disabled=(), newline="\n"):
    """The files of p.cwp by name. A segment is a dictionary of arrays; its traces get padded."""
    files, lines = {}, ["[Trace Management]"]
    for i, arrays in enumerate(segments):
        lines.append(f"tracefile{i} = p_data\\traces\\config_{i}_.cfg")
        lines.append(f"enabled{i} = {i not in disabled}")
        config = ["[Trace Config]", f"numTraces = {len(arrays['traces'])}", f"prefix = {i}_", ""]
        files[f"p_data/traces/config_{i}_.cfg"] = newline.join(config).encode()
        padded = np.pad(arrays["traces"], ((0, 3), (0, 0)))
        for name, array in {**arrays, "traces": padded}.items():
            files[f"p_data/traces/{i}_{name}.npy"] = npy(array)
    lines += ["[ChipWhisperer]", "[[General Settings]]", "Project Name = Untitled", ""]
    return {"p.cwp": newline.join(lines).encode(), **files}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return stream.getvalue()
