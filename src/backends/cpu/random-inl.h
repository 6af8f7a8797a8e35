// Philox with one counter in each lane.

inline void draw(Distribution distribution, const std::array<uint32_t, 2>& key,
                 const std::array<uint32_t, 4>& counter, int64_t groups, uint32_t* out) {
  for (int64_t group = 0; group < groups; group += kWidth) {
    const std::array<uint32_t, 4> start = counter_after(counter, group);
    // A lane whose low word has wrapped shares its upper words with the last lane.
    const std::array<uint32_t, 4> end = counter_after(start, kWidth - 1);
    const Words low(hn::Add(hn::Set(kWords, start[0]), hn::Iota(kWords, 0)));
    const Mask wrapped = {hn::Lt(low.raw, hn::Set(kWords, start[0]))};
    std::array<Words, 4> words =
        philox<Words>({low, choose(wrapped, Words(end[1]), Words(start[1])),
                       choose(wrapped, Words(end[2]), Words(start[2])),
                       choose(wrapped, Words(end[3]), Words(start[3]))},
                      Words(key[0]), Words(key[1]));
    if (distribution == Distribution::kNormal) {
      for (size_t pair = 0; pair < 4; pair += 2) {
        const std::array<Floats, 2> normals = normals_from(words[pair], words[pair + 1]);
        words[pair] = to_bits(normals[0]);
        words[pair + 1] = to_bits(normals[1]);
      }
    }
    std::array<uint32_t, 4 * kWidth> draws;
    hn::StoreInterleaved4(words[0].raw, words[1].raw, words[2].raw, words[3].raw, kWords,
                          draws.data());
    std::memcpy(out + 4 * group, draws.data(), std::min(kWidth, groups - group) * 16);
  }
}
