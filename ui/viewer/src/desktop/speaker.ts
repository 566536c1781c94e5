const rate = 48000;
const channels = 2;
/** How far behind the sandbox sound plays, so that a late piece leaves no gap. In frames. */
const lead = rate / 5;
/** Beyond this, pieces are dropped to catch up with the picture. */
const mostLead = rate;

/** Plays pieces of 16-bit stereo one after another. A browser lets only a click or a key make one. */
export class Speaker {
  private readonly context = new AudioContext({ sampleRate: rate });
  /** The frame at which the next piece starts. Whole numbers keep the joins silent. */
  private next = 0;

  play(piece: ArrayBuffer): void {
    const now = Math.ceil(this.context.currentTime * rate);
    if (this.next <= now) this.next = now + lead;
    const samples = new Int16Array(piece, 0, piece.byteLength >> 1);
    const frames = Math.floor(samples.length / channels);
    if (frames === 0 || this.next + frames > now + mostLead) return;
    const buffer = this.context.createBuffer(channels, frames, rate);
    for (let channel = 0; channel < channels; channel++) {
      const levels = buffer.getChannelData(channel);
      for (let i = 0; i < frames; i++) levels[i] = (samples[channels * i + channel] ?? 0) / 0x8000;
    }
    const source = new AudioBufferSourceNode(this.context, { buffer });
    source.connect(this.context.destination);
    source.start(this.next / rate);
    this.next += frames;
  }

  close(): void {
    this.context.close();
  }
}
