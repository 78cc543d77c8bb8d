// The main job in small, for whichever module system loads it.
module.exports = async ({ instrument }, { startTelemetry }, { PGlite }) => {
  const db = await PGlite.create();
  await db.exec('CREATE TABLE numbers (n int PRIMARY KEY)');
  const insert = instrument((batch) => db.query('INSERT INTO numbers SELECT unnest($1::int[])', [batch]), {
    name: 'numbers',
    atomicBatches: true,
  });
  const { metricsUrl, shutdown } = await startTelemetry({ prometheus: { port: 0 } });
  await insert(Array.from({ length: 20_000 }, (_, n) => n));
  const metrics = await (await fetch(metricsUrl)).text();
  const { rows } = await db.query('SELECT count(*)::int FROM numbers');
  await Promise.all([insert.close(), shutdown(), db.close()]);
  console.log(rows[0].count, /^batchwise_items_total.*"written".* (\d+)$/m.exec(metrics)[1]);
};
