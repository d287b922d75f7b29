-- A Wireshark dissector for Peerlane's UDP packets, which docs/network.md specifies.
-- usage: wireshark -X lua_script:peerlane.lua, or copy it into Wireshark's folder of Lua plugins.

local HEADER = 24
local protocol = Proto("peerlane", "Peerlane frames")
local fields = {
    part_size = ProtoField.uint16("peerlane.part_size", "Part size"),
    run = ProtoField.uint32("peerlane.run", "Run", base.HEX),
    sequence = ProtoField.uint64("peerlane.sequence", "Frame"),
    length = ProtoField.uint32("peerlane.length", "Frame length"),
    part = ProtoField.uint32("peerlane.part", "Part"),
    data = ProtoField.bytes("peerlane.data", "Data"),
}
protocol.fields = fields

-- Gives the bytes of data that follow the header at `at`, or nil if there is no packet.
local function data_bytes(buffer, at)
    if buffer:len() - at < HEADER or buffer(at, 2):string() ~= "PL" then
        return nil
    end
    local size, length, part = buffer(at + 2, 2):uint(), buffer(at + 16, 4):uint(), buffer(at + 20, 4):uint()
    local bytes = math.min(size, length - part * size)
    local is_notice = length == 0 and size == 0 and part <= 1
    if is_notice or (bytes > 0 and at + HEADER + bytes <= buffer:reported_len()) then
        return bytes
    end
    return nil
end

-- A capture on either machine may show many packets as one, before Linux cuts them up.
local function dissect(buffer, info, root)
    local at = 0
    while data_bytes(buffer, at) do
        local bytes = data_bytes(buffer, at)
        local captured = math.min(bytes, buffer:len() - at - HEADER)
        local tree = root:add(protocol, buffer(at, HEADER + captured))
        tree:add(fields.part_size, buffer(at + 2, 2))
        tree:add(fields.run, buffer(at + 4, 4))
        tree:add(fields.sequence, buffer(at + 8, 8))
        tree:add(fields.length, buffer(at + 16, 4))
        tree:add(fields.part, buffer(at + 20, 4))
        if captured > 0 then
            tree:add(fields.data, buffer(at + HEADER, captured))
        end
        local frame, part = tostring(buffer(at + 8, 8):uint64()), buffer(at + 20, 4):uint()
        info.cols.protocol = "Peerlane"
        if bytes > 0 then
            local parts = math.ceil(buffer(at + 16, 4):uint() / buffer(at + 2, 2):uint())
            info.cols.info = string.format("Frame %s, part %d of %d", frame, part + 1, parts)
        else
            info.cols.info = (part == 0 and "Start at frame " or "End before frame ") .. frame
        end
        at = at + HEADER + bytes
    end
    return at > 0
end

protocol:register_heuristic("udp", dissect)
