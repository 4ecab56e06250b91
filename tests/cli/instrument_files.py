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


def keysight_bin(waveforms, cookie=b"AG10"):
    """Each is a label, a segment's number, and its buffers as pairs of a kind and the samples."""
    size = "Q" if cookie.endswith(b"03") else "I"
    body = b""
    for label, segment, buffers in waveforms:
        head = bytearray(140)
        struct.pack_into("<4I", head, 0, len(head), 1, len(buffers), len(buffers[0][1]))
        struct.pack_into("<16sdI", head, 112, label, 0, segment)
        body += head
        for kind, samples in buffers:
            fields = f"<I2H{size}"
            body += struct.pack(
                fields, struct.calcsize(fields), kind, samples.itemsize, samples.nbytes
            )
            body += samples.tobytes()
    fields = f"<4s{size}I"
    return struct.pack(fields, cookie, struct.calcsize(fields) + len(body), len(waveforms)) + body


def tektronix(codes, gain=0.5, offset=0.25, version=3, order="<", acquired=None, summary=0):
    """Each frame has 16 points of padding at either end."""
    size, axis = {1: (820, 166), 2: (822, 168), 3: (838, 168)}[version]
    frames = np.pad(codes, ((0, 0), (16, 16)), constant_values=99)
    more, pad, length = len(codes) - 1, 16 * codes.itemsize, frames[0].nbytes
    curve = struct.pack(order + "10x5I", 0, pad, length - pad, length, length)
    head = bytearray(size - len(curve))
    head[:10] = (b"\x0f\x0f" if order == "<" else b"\xf0\xf0") + b":WFM#00%d" % version
    struct.pack_into(order + "BI", head, 15, codes.itemsize, size + 54 * more)
    struct.pack_into(order + "IHI", head, 72, more, 0, more > 0)
    struct.pack_into(order + "3I", head, 114, 1, 1, 2)
    struct.pack_into(order + "2IH", head, 146, len(codes), acquired or len(codes), summary)
    struct.pack_into(order + "2d", head, axis, gain, offset)
    kind = ["i2", "i4", "u4", "u8", "f4", "f8", "u1", "i1"].index(codes.dtype.str[1:])
    struct.pack_into(order + "I", head, axis + 72, kind)
    samples = frames.astype(frames.dtype.newbyteorder(order)).tobytes()
    return bytes(head) + curve + bytes(24 * more) + curve * more + samples + bytes(8)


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
