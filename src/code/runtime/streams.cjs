// Node queues what does not fit in a pipe, and drops the queue when a program exits or throws. That
// would lose output, and could cut a value in two. So each stream blocks, from its first use.

for (const name of ["stdout", "stderr"]) {
  const descriptor = Object.getOwnPropertyDescriptor(process, name);
  Object.defineProperty(process, name, {
    ...descriptor,
    get() {
      const stream = descriptor?.get?.call(process);
      stream._handle?.setBlocking?.(true);
      return stream;
    },
  });
}
