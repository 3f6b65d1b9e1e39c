/** What the work gives, or undefined once the time is up. The work goes on. */
export async function within<Result>(timeoutMs: number, work: Promise<Result>): Promise<Result | undefined> {
  const late = Promise.withResolvers<undefined>();
  const timer = setTimeout(late.resolve, timeoutMs);
  return Promise.race([work, late.promise]).finally(() => clearTimeout(timer));
}
